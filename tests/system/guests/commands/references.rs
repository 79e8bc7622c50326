//! How an unmitigated boot leaves its reference: through cloud-init, or in the daemon's history.

use std::sync::LazyLock;

use mitax_harness::{Cpu, Guest, Kernel, Run};
use mitax_model::pricing::{Fit, Profile};
use mitax_model::stored::ProfileFile;

const USER_DATA: &str = include_str!("../../../../packaging/reference.cloud-init.yaml");

static RUN: LazyLock<Run> = LazyLock::new(|| {
    let (_, script) = USER_DATA.split_once("content: |\n").unwrap();
    let guest = Guest::new(Cpu::Amd, Kernel::V6_12)
        .icount_shift(3)
        .unmitigated();
    let guest = guest.bytes(script.trim_start(), "/usr/bin/per-boot");
    (guest
        .run(include_str!("references.sh"))
        .and_then(Run::checked))
    .unwrap()
});

#[test]
#[ignore = "one more boot"]
fn cloud_init_reboots_once_with_mitigations_off() {
    assert_eq!(RUN.text("calls").unwrap(), "update-grub\nreboot\n");
    assert_eq!(RUN.text("options").unwrap(), "quiet mitigations=off\n");
    assert!(RUN.text("second.txt").unwrap().contains("did not pass"));
}

#[test]
#[ignore = "one more boot"]
fn cloud_init_and_the_daemon_each_leave_a_whole_reference() {
    for file in ["cloud-init.json", "daemon.json"] {
        let profile = Profile::from(RUN.json::<ProfileFile>(file).unwrap());
        assert_eq!(profile.fit(&profile.host), Fit::Exact, "{file}");
        assert!(profile.measurements.basket.len() >= 20, "{file}");
    }
}
