//! Finds the daemon's calibration, so that a recording has the prices of every other view.

use std::fs::Metadata;
use std::path::Path;

use mitax_model::counting::ProbeCosts;
use mitax_model::host::Host;
use mitax_model::mechanism::Experiment;
use mitax_model::pricing::Profile;
use nix::sys::sysinfo::sysinfo;
use tracing::debug;

use crate::storage::history::file::calibration_in;
use crate::storage::read_profile;

/// Returns the daemon's profile if it is from this boot, and as complete as a new calibration.
pub fn of_daemon(state_dir: &Path, host: &Host, has_reference: bool) -> Option<Profile> {
    let path = calibration_in(state_dir);
    // A daemon that was killed leaves its file behind.
    let file = path.symlink_metadata().ok().filter(Metadata::is_file)?;
    (file.modified().ok()?.elapsed().ok()? < sysinfo().ok()?.uptime()).then_some(())?;
    let profile = read_profile(&path)
        .inspect_err(|cause| debug!(cause = format!("{cause:#}"), "no daemon has a calibration"))
        .ok()?;
    let measured = &profile.measurements;
    let is_complete = ProbeCosts::from(measured).is_calibrated()
        && measured.breakdowns.contains_key(&Experiment::NullSyscall);
    let is_this_host = profile.host.fingerprint == host.fingerprint
        && profile.host.mitigations == host.mitigations
        && profile.check_as_own(host).is_ok();
    // The unit's seccomp filter slows the daemon's basket, which matters only with a reference.
    (is_this_host && is_complete && !(has_reference && measured.filtered)).then_some(profile)
}

#[cfg(test)]
mod tests {
    use mitax_model::counting::Breakdown;
    use mitax_model::stats::Estimate;
    use mitax_model::stored::ProfileFile;

    use super::*;
    use crate::example;

    #[test]
    fn only_a_complete_calibration_of_this_host_is_taken() {
        let (state, mut profile) = (tempfile::tempdir().unwrap(), example::profile());
        let host = profile.host.clone();
        let is_taken = |profile: &Profile, has_reference| {
            let content = serde_json::to_vec(&ProfileFile::from(profile.clone())).unwrap();
            std::fs::write(calibration_in(state.path()), content).unwrap();
            of_daemon(state.path(), &host, has_reference).is_some()
        };
        assert!(of_daemon(state.path(), &host, false).is_none());
        assert!(!is_taken(&profile, false));

        let measured = &mut profile.measurements;
        measured
            .timings
            .insert(Experiment::ClockReads, Estimate::exact(1e-7));
        measured
            .breakdowns
            .insert(Experiment::NullSyscall, Breakdown::default());
        measured.filtered = true;
        assert!(is_taken(&profile, false) && !is_taken(&profile, true));

        let file = std::fs::File::open(calibration_in(state.path())).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        assert!(of_daemon(state.path(), &host, false).is_none());

        profile.host.cpu_model = "of the host that this image was cloned from".into();
        assert!(!is_taken(&profile, false));
    }
}
