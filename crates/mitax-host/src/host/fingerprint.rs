//! Computes a hash that changes when the host does, and not when mitax does.
//!
//! Stored histories depend on it: a change to what goes in makes every host look updated.

use std::hash::Hasher;

use fnv::FnvHasher;
use mitax_model::host::Host;

use crate::facts::Facts;
use crate::mode::OPTIONS;

/// This file is left out. It changes as guests start and stop, and names no mechanism.
const VOLATILE_FILE: &str = "itlb_multihit";

pub(super) fn compute(host: &Host, facts: &Facts) -> String {
    let mut hasher = FnvHasher::default();
    let mut add = |name: &str, value: Option<&str>| {
        if let Some(value) = value {
            for part in [name, "=", value, "\0"] {
                hasher.write(part.as_bytes());
            }
        }
    };
    add("kernel", Some(&host.kernel));
    add("build", Some(&host.kernel_build));
    add("cpu", Some(&host.cpu_id));
    add("microcode", host.microcode.as_deref());
    add("smt", host.smt.as_deref());
    add("flag", facts.cpu.has("pti").then_some("pti"));
    for status in facts
        .statuses
        .iter()
        .filter(|status| status.name != VOLATILE_FILE)
    {
        add(&status.name, Some(&status.text));
    }
    for option in OPTIONS {
        add(option, facts.option(option));
    }
    format!("{:016x}", hasher.finish())
}
