//! Tests each rule with statuses written as `grep .` prints them.

mod arm64;
mod x86;

use mitax_model::host::{Mitigations, State};
use mitax_model::mechanism::Policy;

use super::interpret;
use crate::facts::{BootFacts, CommandLine, Facts, Status};

/// Returns a live bare-metal host with Linux 6.12 and KVM loaded.
fn host(command_line: &str, files: &[&str]) -> Facts {
    let statuses = files.iter().map(|line| {
        let (name, text) = line.split_once(':').unwrap();
        Status::new(name, text)
    });
    Facts {
        statuses: statuses.collect(),
        boot: Some(BootFacts {
            command_line: CommandLine::parse(command_line),
            kernel: Some((6, 12)),
            kvm_loaded: true,
            ..BootFacts::default()
        }),
        ..Facts::default()
    }
}

fn boot(facts: &mut Facts) -> &mut BootFacts {
    facts.boot.as_mut().unwrap()
}

/// Returns the mechanisms as `name[/policy][=Variant]`. All of the wording must be known.
fn running(facts: &Facts) -> String {
    let Mitigations {
        mechanisms,
        vulnerabilities,
        ..
    } = interpret(facts);
    for vulnerability in vulnerabilities {
        assert_eq!(vulnerability.unknown_wording, [""; 0]);
    }
    let words = mechanisms.iter().map(|active| {
        let policy = (active.policy != Policy::Always).then(|| format!("/{}", active.policy));
        let variant = active.variant.map(|variant| format!("={variant:?}"));
        format!(
            "{}{}{}",
            active.name,
            policy.unwrap_or_default(),
            variant.unwrap_or_default()
        )
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_mode_is_what_every_task_pays_sorted_by_name() {
    let files = [
        "meltdown:Mitigation: PTI",
        "mds:Mitigation: Clear CPU buffers; SMT vulnerable",
        "l1tf:Mitigation: PTE Inversion; VMX: cache flushes, SMT vulnerable",
        "spectre_v2:Mitigation: IBRS; IBPB: conditional",
    ];
    assert_eq!(interpret(&host("", &files)).mode, "buffer_clear+ibrs+kpti");
}

#[test]
fn unknown_text_is_kept_and_marked() {
    let files = [
        "future:Shrug: maybe",
        "spectre_v2:Mitigation: Retpolines; Moat: dug",
    ];
    let found = interpret(&host("", &files));
    let [future, spectre] = &found.vulnerabilities[..] else {
        panic!("{found:?}");
    };
    assert_eq!(
        (future.state, future.detail.as_str()),
        (State::Unknown, "Shrug: maybe")
    );
    assert_eq!(future.cves, [""; 0]);
    assert_eq!(spectre.unknown_wording, ["moat dug"]);
    assert_eq!(found.mode, "retpoline");
}
