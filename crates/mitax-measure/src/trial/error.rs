//! The errors that stop a trial.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum TrialError {
    #[error(
        "there is no /dev/kvm: load KVM's module, or in a virtual machine turn on nested virtualisation"
    )]
    NoKvm,
    #[error("cannot open /dev/kvm, which takes root or the group kvm")]
    KvmRefused(#[source] io::Error),
    #[error("QEMU is not installed: install {0}")]
    NoQemu(&'static str),
    #[error(
        "the image of the running kernel {0:?} is not in /boot or /usr/lib/modules: name it with --base"
    )]
    NoImage(String),
    #[error("cannot read the kernel image {path:?}")]
    Image { path: PathBuf, source: io::Error },
    #[error("cannot give the guests {path:?}")]
    File { path: PathBuf, source: io::Error },
    #[error(
        "the guests' files are over {max_mib} MiB, which is a quarter of their memory: raise --memory"
    )]
    TooManyFiles { max_mib: u32 },
    #[error("cannot prepare the trial")]
    Setup(#[source] io::Error),
    #[error("the guest with {guest} {failure}")]
    Guest { guest: String, failure: String },
    #[error("the command failed in the guest with {guest}: {failure}")]
    Command { guest: String, failure: String },
}
