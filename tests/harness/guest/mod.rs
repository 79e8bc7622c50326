//! One boot: a [`Guest`] becomes an initramfs, QEMU boots it, and a [`Run`] comes back.

mod builder;
mod cpu;
mod initramfs;
mod kvm;
mod plugin;
mod qemu;
mod run;
mod slot;
mod systemd;
mod workload;

pub use builder::Guest;
pub use cpu::Cpu;
pub use plugin::ExecutedEvents;
pub use run::Run;
pub use workload::{Timing, WorkloadTally, workload_binary};
