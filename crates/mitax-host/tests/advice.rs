//! What the table of defences makes of kernels' real statuses.

use mitax_model::analysis::advice::{Remedy, RemedyKind};
use mitax_model::host::{Host, KernelFeature};
use mitax_model::mechanism::{ActiveMechanism, Mechanism, Policy};

const SKYLAKE: [&str; 6] = [
    "meltdown:Mitigation: PTI",
    "mds:Mitigation: Clear CPU buffers; SMT vulnerable",
    "tsx_async_abort:Mitigation: TSX disabled",
    "mmio_stale_data:Mitigation: Clear CPU buffers; SMT vulnerable",
    "retbleed:Mitigation: IBRS",
    "spectre_v2:Mitigation: IBRS; IBPB: conditional; RSB filling; BHI: SW loop, KVM: SW loop",
];

fn remedies(kernel: &str, flags: &str, statuses: &[&str]) -> Vec<Remedy> {
    Remedy::all_for(&host(kernel, flags, statuses))
}

fn host(kernel: &str, flags: &str, statuses: &[&str]) -> Host {
    let lines = statuses
        .iter()
        .map(|it| format!("/sys/devices/system/cpu/vulnerabilities/{it}\n"));
    let report = mitax_host::report::parse(lines.collect::<Vec<_>>().concat().as_bytes());
    Host {
        mitigations: report.unwrap().remove(0).mitigations,
        kernel: kernel.to_owned(),
        boot_flags: Some(flags.split(' ').map(String::from).collect()),
        ..Host::default()
    }
}

fn with<'a>(remedies: &'a [Remedy], flags: &str) -> Option<&'a Remedy> {
    remedies.iter().find(|it| it.boot_flags.join(" ") == flags)
}

#[test]
fn a_mechanism_stops_only_with_every_vulnerability_that_needs_it() {
    let all = remedies("6.12", "", &SKYLAKE);
    assert!(with(&all, "mds=off").is_none());
    let both = with(&all, "mds=off mmio_stale_data=off").unwrap();
    assert_eq!(both.summary, "Turn off buffer_clear");
    assert!(both.exposes.contains("CVE-2022-21123") && !both.exposes.contains("CVE-2019-11135"));
}

#[test]
fn spectre_v2_takes_with_it_all_that_rests_on_it() {
    let all = remedies("6.12", "", &SKYLAKE);
    let off = with(&all, "spectre_v2=off").unwrap();
    assert_eq!(off.summary, "Turn off bhb_clear, ibrs, ibpb, rsb_fill");
    assert!(
        ["CVE-2017-5715", "CVE-2022-0001", "CVE-2022-29901"]
            .iter()
            .all(|it| off.exposes.contains(*it))
    );
}

#[test]
fn an_option_that_the_kernel_lacks_is_not_offered() {
    let (stuffing, vectors) = (
        "spectre_v2=retpoline retbleed=stuff",
        "mitigations=auto,no_user_kernel,no_user_user",
    );
    for (kernel, expected) in [
        ("6.1.9", [false, false]),
        ("6.12.3", [true, false]),
        ("7.3.0", [true, true]),
    ] {
        let all = remedies(kernel, "", &SKYLAKE);
        assert_eq!(
            [stuffing, vectors].map(|it| with(&all, it).is_some()),
            expected,
            "{kernel}"
        );
    }
    let all = remedies("6.12", "", &SKYLAKE);
    let cheaper = with(&all, stuffing).unwrap();
    assert_eq!(
        (cheaper.kind, cheaper.exposes.len()),
        (RemedyKind::SameProtection, 0)
    );
}

#[test]
fn the_hosts_own_options_are_kept_or_overruled_as_the_kernel_would_have_it() {
    let all = remedies(
        "7.3",
        "mitigations=auto,nosmt pti=on spectre_v2=on",
        &SKYLAKE,
    );
    let trusting = with(&all, "mitigations=auto,nosmt,no_user_kernel,no_user_user").unwrap();
    assert!(!trusting.exposes.contains("CVE-2017-5754"));
    assert!(with(&all, "spectre_v2_user=off spectre_v2=auto").is_some());
    for retbleed in ["stuff", "off"] {
        let flags = format!("spectre_v2=retpoline retbleed={retbleed} spectre_v2_user=on");
        assert!(with(&all, &flags).is_some(), "{flags}");
    }
}

#[test]
fn trusting_one_side_leaves_the_branch_history_guarded_from_the_other() {
    let statuses = [
        "vmscape:Mitigation: IBPB before exit to userspace",
        "spectre_v2:Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; BHI: BHI_DIS_S",
        "spec_store_bypass:Mitigation: Speculative Store Bypass disabled via prctl",
    ];
    let all = remedies("6.18", "", &statuses);
    for flags in [
        "mitigations=auto,no_guest_host,no_guest_guest spectre_bhi=on",
        "mitigations=auto,no_user_kernel,no_user_user",
    ] {
        let remedy = with(&all, flags).unwrap();
        assert!(!remedy.change.contains("bhi_dis_s") && !remedy.exposes.contains("CVE-2022-0001"));
    }
    let neither = with(&all, "mitigations=auto,no_user_kernel,no_guest_host").unwrap();
    assert!(neither.exposes.contains("CVE-2022-0001"));
}

#[test]
fn what_is_closed_by_something_else_does_not_reopen() {
    let statuses = [
        "meltdown:Mitigation: PTI",
        "l1tf:Mitigation: PTE Inversion",
        "spec_rstack_overflow:Mitigation: SMT disabled",
        "spectre_v1:Mitigation: usercopy/swapgs barriers and __user pointer sanitization",
        "spectre_v2:Mitigation: Retpolines; RSB filling; BHI: Retpoline",
    ];
    let all = remedies("7.3", "", &statuses);
    let exposed = |vectors| {
        let remedy = with(&all, &format!("mitigations=auto,no_user_kernel,{vectors}")).unwrap();
        ["2017-5753", "2022-0001", "2018-3646", "2023-20569"]
            .map(|it| remedy.exposes.contains(&format!("CVE-{it}")))
    };
    assert_eq!(exposed("no_user_user"), [true, false, false, false]);
    assert_eq!(exposed("no_guest_host"), [true, true, false, false]);
}

#[test]
fn a_kernel_that_opts_containers_in_has_a_way_out_with_no_reboot() {
    let status =
        "spec_store_bypass:Mitigation: Speculative Store Bypass disabled via prctl and seccomp";
    let all = remedies("5.10", "", &[status]);
    // runc 1.0 and 1.1 refuse a seccomp profile that has any flag.
    let change = &with(&all, "").unwrap().change;
    assert!(change.starts_with("Upgrade runc to 1.2") && !change.contains("SPEC_ALLOW"));
    assert!(
        with(&all, "spec_store_bypass_disable=prctl")
            .unwrap()
            .exposes
            .contains("CVE-2018-3639")
    );
}

#[test]
fn on_zen_what_guards_the_other_thread_is_kept_or_named() {
    let with_stibp = [
        "retbleed:Mitigation: untrained return thunk; SMT enabled with STIBP protection",
        "spectre_v2:Mitigation: Retpolines; IBPB: conditional; STIBP: always-on; RSB filling",
    ];
    let all = remedies("6.12", "", &with_stibp);
    assert!(
        with(&all, "spectre_v2_user=off")
            .unwrap()
            .exposes
            .contains("CVE-2022-29900")
    );
    assert!(
        with(&all, "retbleed=off")
            .unwrap()
            .touches(Mechanism::Stibp)
    );
    let all = remedies(
        "6.12",
        "retbleed=ibpb,nosmt",
        &["retbleed:Mitigation: IBPB; SMT disabled"],
    );
    assert!(with(&all, "retbleed=unret,nosmt").is_some(), "{all:?}");
}

#[test]
fn the_options_that_a_host_has_already_are_not_offered() {
    let flag = "mitigations=auto,no_user_kernel,no_user_user";
    assert_eq!(with(&remedies("7.3", flag, &SKYLAKE), flag), None);
}

#[test]
fn an_option_that_gives_up_more_for_the_same_saving_is_not_offered() {
    let now = "mitigations=auto,no_guest_host,no_guest_guest";
    let all = remedies("7.3", now, &["spectre_v2:Mitigation: Retpolines"]);
    let is_offered = |added| with(&all, &format!("{now},{added}")).is_some();
    assert!(is_offered("no_user_kernel") && !is_offered("no_user_kernel,no_user_user"));
}

#[test]
fn the_kernels_features_overrule_its_version() {
    let features = [KernelFeature::CallDepth, KernelFeature::AttackVectors];
    for (kernel, features, expected) in [
        ("5.14.0-570.el9.x86_64", features.into(), true),
        ("7.3.0", [].into(), false),
    ] {
        let all = Remedy::all_for(&Host {
            kernel_features: Some(features),
            ..host(kernel, "", &SKYLAKE)
        });
        for flags in [
            "spectre_v2=retpoline retbleed=stuff",
            "mitigations=auto,no_user_kernel,no_user_user",
        ] {
            assert_eq!(with(&all, flags).is_some(), expected, "{kernel}: {flags}");
        }
    }
}

#[test]
fn each_mechanism_against_srso_goes_without_weakening_ibpb() {
    for (status, mechanism) in [
        ("Safe RET", Mechanism::ReturnThunk),
        ("IBPB", Mechanism::IbpbEntry),
        ("IBPB on VMEXIT only", Mechanism::IbpbVmexit),
        ("Reduced Speculation", Mechanism::ReducedSpeculation),
    ] {
        let all = remedies(
            "6.12",
            "",
            &[&format!("spec_rstack_overflow:Mitigation: {status}")],
        );
        let remedy = with(&all, "spec_rstack_overflow=microcode").unwrap();
        assert!(remedy.turns_off.contains(&mechanism) && remedy.exposes.contains("CVE-2023-20569"));
        assert_eq!(with(&all, "spec_rstack_overflow=off"), None);
    }
}

#[test]
fn giving_up_ibpb_reopens_srso_between_programs_unless_each_entry_has_one() {
    for (status, expected) in [("Safe RET", true), ("IBPB", false)] {
        let srso = format!("spec_rstack_overflow:Mitigation: {status}");
        let all = remedies(
            "6.12",
            "",
            &[
                &srso,
                "spectre_v2:Mitigation: Retpolines; IBPB: conditional",
            ],
        );
        for flags in ["spectre_v2_user=off", "spectre_v2=off"] {
            let exposes = &with(&all, flags).unwrap().exposes;
            assert_eq!(
                exposes.contains("CVE-2023-20569"),
                expected,
                "{status}: {flags}"
            );
        }
    }
}

#[test]
fn smt_and_the_l1d_flush_do_not_change_as_a_side_effect() {
    let statuses = [
        "meltdown:Mitigation: PTI",
        "mds:Mitigation: Clear CPU buffers; SMT disabled",
    ];
    let mut host = host("6.12", "l1tf=full mds=full,nosmt", &statuses);
    host.mitigations.mechanisms.push(ActiveMechanism {
        name: Mechanism::SmtOff,
        policy: Policy::Always,
        variant: None,
    });
    let all = Remedy::all_for(&host);
    assert!(with(&all, "mds=off nosmt").is_some() && with(&all, "pti=off").is_some());
    let change = &with(&all, "").unwrap().change;
    assert!(
        change.contains("l1tf=flush kvm_intel.vmentry_l1d_flush=always"),
        "{change}"
    );
}

#[test]
fn amds_return_thunk_is_not_offered_as_protection_for_intel() {
    let mut host = host("6.12", "retbleed=ibpb", &["retbleed:Mitigation: IBPB"]);
    assert!(with(&Remedy::all_for(&host), "retbleed=unret").is_some());
    host.mitigations.vulnerabilities[0].detail =
        "untrained return thunk / IBPB on non-AMD based uarch".into();
    assert_eq!(with(&Remedy::all_for(&host), "retbleed=unret"), None);
}
