//! Starts a command opted in to a mechanism, or opted out of it.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, thread};

use mitax_model::host::Host;
use mitax_model::mechanism::{ActiveMechanism, Mechanism};

use crate::Error;
use crate::sources::speculation::Control;

#[derive(Clone, Copy)]
pub struct OptIn(Control);

impl OptIn {
    /// Fails unless the kernel lets mitax's children opt in to `mechanism`.
    pub fn to(mechanism: Mechanism, host: &Host) -> Result<Self, Error> {
        let refused = |source| Error::OptIn { mechanism, source };
        let is_offered = host
            .mitigations
            .active(mechanism)
            .is_some_and(ActiveMechanism::can_be_chosen);
        let (_, row) = Mechanism::optional()
            .find(|&(name, _)| is_offered && name == mechanism)
            .ok_or_else(|| {
                refused(io::Error::other(
                    "here it is on for every task or for none, as `mitax status` shows",
                ))
            })?;
        let control = Control::for_exposure(row.exposure);
        // The setting is per thread, so a throwaway thread tries it.
        let trial = thread::Builder::new().spawn(move || control.set(true).and(control.set(false)));
        let outcome = trial.and_then(|trial| trial.join().expect("it does not panic"));
        outcome.map(|()| Self(control)).map_err(refused)
    }

    pub fn apply(self, command: &mut Command, mitigate: bool) {
        // SAFETY: the hook makes two syscalls, and allocates only if they fail after their trial.
        unsafe { command.pre_exec(move || self.0.set(mitigate)) };
    }
}
