//! What `mitax trial` says from guests within the lab's guest, against real boots.

pub mod change;
pub mod command;
pub mod reference;

use anyhow::Result;
use mitax_harness::{Cpu, Guest};

use crate::lab::Lab;
use crate::lab::boot::{GuestClock, LabBoot};

/// Only AMD's virtualisation is emulated on x86.
fn hosts() -> [LabBoot; 2] {
    let plain = LabBoot::new(Cpu::Amd);
    [plain, plain.flag("pti=on")]
}

/// Runs `script` on `boot` made a KVM host, unless it has left `file` already.
fn on_kvm_host(
    lab: &Lab,
    (boot, file): (LabBoot, &str),
    equip: impl FnOnce(Guest) -> Result<Guest>,
    script: &str,
) -> Result<LabBoot> {
    // On a slower clock, the inner guests do little but answer their timers.
    let host = (boot.hosting_guests()).clock(GuestClock::Instructions { shift: 0 });
    if !lab.recorder.has(host, file) {
        lab.recorder.run(host, &equip(host.guest())?, script)?;
    }
    Ok(host)
}
