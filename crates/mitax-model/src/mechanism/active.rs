//! Describes a mechanism in the form in which one host runs it.

use serde::{Deserialize, Serialize};

use super::{Architecture, Event, Experiment, Mechanism, Policy, Pricing, Row, Variant};
use crate::stats::{Estimate, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActiveMechanism {
    pub name: Mechanism,
    pub policy: Policy,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Variant>,
}

impl ActiveMechanism {
    pub fn paid_on(self, architecture: Architecture) -> &'static [Event] {
        self.row(architecture).paid_on
    }

    /// Whether it runs on only some of the events that it is paid on, so that their count is an
    /// upper bound. No counter says which exits went on to the VMM, which guests have a device, or
    /// which tasks asked for a flush.
    pub fn runs_uncounted(self) -> bool {
        matches!(
            self.variant,
            Some(Variant::ExitToUser | Variant::AssignedDevice)
        ) || self.name == Mechanism::IbpbVcpu
            || (self.name == Mechanism::L1dFlush && self.policy != Policy::Guests)
    }

    /// Keeps only the upper bound of a count or a price, if the mechanism runs uncounted.
    pub(crate) fn ceiling_if_uncounted<Of: Unit>(self, figure: Estimate<Of>) -> Estimate<Of> {
        if self.runs_uncounted() {
            figure.ceiling()
        } else {
            figure
        }
    }

    /// Whether a task turns it on for itself.
    pub fn can_be_chosen(self) -> bool {
        matches!(self.policy, Policy::OptIn | Policy::Seccomp)
    }

    pub fn pricing(self) -> Pricing {
        self.row(Architecture::default()).pricing
    }

    /// Returns what calibration must measure to price it, beyond the kernel's basic operations.
    pub fn experiments(self) -> Vec<Experiment> {
        let row = self.row(Architecture::default());
        row.pricing.experiments(row.paid_on)
    }

    pub fn is_paid_on_entry(self, architecture: Architecture) -> bool {
        self.paid_on(architecture).contains(&Event::Syscall)
    }

    /// Whether its only price is a published range.
    pub(crate) fn is_bounded(self) -> bool {
        matches!(self.pricing(), Pricing::Bounded(_))
    }

    pub fn is_priced_at_kernel_entry(self) -> bool {
        matches!(self.pricing(), Pricing::KernelEntry { .. })
    }

    fn row(self, architecture: Architecture) -> Row {
        self.name.row_in(self.policy, self.variant, architecture)
    }
}
