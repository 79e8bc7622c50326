//! Builds the list of active mechanisms.

use std::cmp::Reverse;

use mitax_model::mechanism::{ActiveMechanism, Mechanism, Policy, Variant};

pub(super) fn paid_by(name: Mechanism, policy: Policy) -> ActiveMechanism {
    ActiveMechanism {
        name,
        policy,
        variant: None,
    }
}

pub(super) fn always(name: Mechanism) -> ActiveMechanism {
    paid_by(name, Policy::Always)
}

pub(super) fn for_guests(name: Mechanism) -> ActiveMechanism {
    paid_by(name, Policy::Guests)
}

pub(super) fn in_form(variant: Variant, active: ActiveMechanism) -> ActiveMechanism {
    ActiveMechanism {
        variant: Some(variant),
        ..active
    }
}

/// Keeps each mechanism once, in its widest form, and sorts them by name. One mechanism often
/// serves several vulnerabilities.
pub(super) fn deduplicate(mut found: Vec<ActiveMechanism>) -> Vec<ActiveMechanism> {
    found.sort_by_cached_key(|active| {
        // There is one return thunk, and SRSO's replaces Retbleed's.
        let gives_way = matches!(
            active.variant,
            Some(Variant::Unret | Variant::ExitToUser | Variant::AssignedDevice)
        );
        (active.name.to_string(), Reverse(active.policy), gives_way)
    });
    found.dedup_by_key(|active| active.name);
    found
}
