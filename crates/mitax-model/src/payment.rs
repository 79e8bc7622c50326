//! Which events make each mechanism run. This is stated here and nowhere else.

use crate::event::Event;
use crate::host::Architecture;
use crate::mechanism::{ActiveMechanism, Mechanism, Policy, Variant};

/// One on the way in, and one on the way out.
pub const KPTI_SWITCHES_PER_ENTRY: f64 = 2.0;

impl ActiveMechanism {
    /// Empty where nothing that can be counted makes it run, as for microcode.
    pub fn paid_on(&self, architecture: Architecture) -> &'static [Event] {
        use Event::{Interrupt, InterruptsOffSecond, PageFault, Syscall, VmExit};
        match (self.name, self.policy) {
            // KVM's statistics do not say which exits went on to the VMM, or which guests have a device.
            _ if matches!(
                self.variant,
                Some(Variant::ExitToUser | Variant::AssignedDevice)
            ) =>
            {
                &[]
            }
            _ if self.variant == Some(Variant::SwitchesOnly) => &[Event::ContextSwitch],
            (Mechanism::L1dFlush, Policy::Guests) => &[Event::GuestFlush],
            (_, Policy::Guests) => &[VmExit],
            (Mechanism::Kpti | Mechanism::Ibrs | Mechanism::IbpbEntry, _) => &Event::ENTRIES,
            (Mechanism::BhbClear, _) if architecture == Architecture::Aarch64 => &Event::ENTRIES,
            (Mechanism::BhbClear, _) => &[Syscall, VmExit],
            (Mechanism::BufferClear, _) => &[Syscall, PageFault, Interrupt, VmExit],
            (Mechanism::RsbFill, _) => &[Event::ContextSwitch, VmExit],
            (Mechanism::Ibpb, _) => &[Event::OptedInSwitch],
            (Mechanism::IbpbAlways, _) => &[Event::ProcessSwitch],
            (Mechanism::Retpoline, _) if self.variant == Some(Variant::Lfence) => &[],
            (Mechanism::Retpoline, _) => &[Event::RetpolineSecond, InterruptsOffSecond],
            (Mechanism::ReturnThunk, _) => &[
                Event::ReturnThunkSecond,
                InterruptsOffSecond,
                Syscall,
                PageFault,
                Interrupt,
            ],
            (Mechanism::ItsThunk, _) => &[Event::ItsThunkSecond, InterruptsOffSecond],
            (Mechanism::CallDepth, _) => &[Event::CallDepthSecond, InterruptsOffSecond],
            (Mechanism::Ssbd | Mechanism::Stibp, Policy::Always) => &[Event::CpuSecond],
            (Mechanism::Ssbd, _) if self.variant == Some(Variant::Firmware) => &[Event::SsbdSecond],
            (Mechanism::Ssbd, _) => &[Event::SsbdSecond, Event::SsbdToggle],
            (Mechanism::Stibp, _) => &[Event::OptedInSecond],
            _ => &[],
        }
    }
}
