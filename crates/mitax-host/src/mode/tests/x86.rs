use super::{boot, host, interpret, running};

/// A status, and the mechanisms that it stands for.
const WORDINGS: &str = "
meltdown:Mitigation: PTI => kpti
meltdown:Unknown (XEN PV detected, hypervisor mitigation required) =>
mds:Vulnerable: Clear CPU buffers attempted, no microcode; SMT disabled => buffer_clear
tsx_async_abort:Mitigation: Clear CPU buffers; SMT Host state unknown => buffer_clear
reg_file_data_sampling:Mitigation: Clear Register File => buffer_clear
reg_file_data_sampling:Vulnerable: No microcode =>
mmio_stale_data:Mitigation: Clear CPU buffers; SMT vulnerable => buffer_clear/guests=AssignedDevice
tsa:Mitigation: Clear CPU buffers: user/kernel boundary => buffer_clear
tsa:Mitigation: Clear CPU buffers: VM => buffer_clear/guests
retbleed:Mitigation: untrained return thunk; SMT enabled with STIBP protection => return_thunk=Unret
retbleed:Vulnerable: untrained return thunk / IBPB on non-AMD based uarch => return_thunk=Unret
retbleed:Mitigation: IBPB; SMT disabled => ibpb_entry ibpb_vmexit/guests
retbleed:Mitigation: IBRS => ibrs
retbleed:Mitigation: Enhanced IBRS => eibrs
retbleed:Mitigation: Stuffing => call_depth
spec_rstack_overflow:Vulnerable: Safe RET, no microcode => return_thunk=SafeRet
spec_rstack_overflow:Vulnerable: Microcode, no safe RET =>
spec_rstack_overflow:Mitigation: IBPB on context switch =>
spec_rstack_overflow:Mitigation: IBPB on VMEXIT only => ibpb_vmexit/guests
spec_rstack_overflow:Mitigation: Reduced Speculation => reduced_speculation/guests
itlb_multihit:KVM: Mitigation: Split huge pages => split_huge_pages/guests
indirect_target_selection:Mitigation: Aligned branch/return thunks => its_thunk
indirect_target_selection:Mitigation: Retpolines, Stuffing RSB => call_depth retpoline
indirect_target_selection:Mitigation: Vulnerable, KVM: Not affected =>
vmscape:Mitigation: IBPB before exit to userspace => ibpb_vmexit/guests=ExitToUser
vmscape:Mitigation: Clear BHB before exit to userspace => bhb_clear/guests=ExitToUser
l1tf:Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT disabled => l1d_flush/guests
l1tf:Mitigation: PTE Inversion; VMX: flush not necessary, SMT disabled =>
gather_data_sampling:Mitigation: Microcode => gds_microcode
gather_data_sampling:Mitigation: AVX disabled, no microcode => avx_off
srbds:Mitigation: Microcode => srbds_microcode
spec_store_bypass:Mitigation: Speculative Store Bypass disabled => ssbd
spec_store_bypass:Mitigation: Speculative Store Bypass disabled via prctl => ssbd/opt_in
spec_store_bypass:Mitigation: Speculative Store Bypass disabled via prctl and seccomp => ssbd/seccomp
spectre_v1:Mitigation: usercopy/swapgs barriers and __user pointer sanitization =>
spectre_v2:Mitigation: Retpolines; IBRS_FW; RSB filling; BHI: Retpoline => retpoline rsb_fill
spectre_v2:Mitigation: Retpolines; RSB filling - vulnerable module loaded => retpoline rsb_fill
spectre_v2:Mitigation: Full AMD retpoline, STIBP: disabled => retpoline=Lfence
spectre_v2:Vulnerable: Retpoline without IBPB => retpoline
spectre_v2:Vulnerable: LFENCE => ibpb/opt_in ibpb_vcpu/guests retpoline=Lfence rsb_fill
spectre_v2:Vulnerable: LFENCE; IBPB: disabled; RSB filling => retpoline=Lfence rsb_fill
spectre_v2:Mitigation: IBRS (kernel), IBPB => ibpb/opt_in ibpb_vcpu/guests ibrs
spectre_v2:Mitigation: IBRS; IBPB: always-on; STIBP: forced => ibpb_always ibpb_vcpu/guests ibrs stibp
spectre_v2:Mitigation: IBRS; BHI: SW loop, KVM: SW loop => bhb_clear ibrs
spectre_v2:Mitigation: IBRS; BHI: Syscall hardening, KVM: SW loop => bhb_clear/guests ibrs
spectre_v2:Mitigation: Enhanced / Automatic IBRS; BHI: BHI_DIS_S => bhi_dis_s eibrs
spectre_v2:Mitigation: Enhanced / Automatic IBRS + Retpolines; BHI: Retpoline => eibrs retpoline
spectre_v2:Mitigation: Enhanced IBRS, RSB filling => eibrs rsb_fill=SwitchesOnly
spectre_v2:Mitigation: Enhanced IBRS + LFENCE => eibrs retpoline=Lfence
spectre_v2:Vulnerable: eIBRS with unprivileged eBPF => eibrs ibpb/opt_in ibpb_vcpu/guests rsb_fill=SwitchesOnly
spectre_v2:Vulnerable: eIBRS+LFENCE with unprivileged eBPF and SMT => eibrs ibpb/opt_in ibpb_vcpu/guests retpoline=Lfence rsb_fill=SwitchesOnly
";

#[test]
fn each_wording_names_its_mechanisms() {
    for case in WORDINGS.trim().lines() {
        let (status, expected) = case.split_once(" =>").unwrap();
        assert_eq!(running(&host("", &[status])), expected.trim(), "{status}");
    }
}

#[test]
fn what_an_unmitigated_boot_keeps_is_not_a_mechanism() {
    let files = [
        "gather_data_sampling:Mitigation: Microcode (locked)",
        "itlb_multihit:KVM: Mitigation: VMX disabled",
        "l1tf:Mitigation: PTE Inversion; VMX: vulnerable, SMT disabled",
        "spec_rstack_overflow:Mitigation: SMT disabled",
        "spectre_v1:Vulnerable: __user pointer sanitization and usercopy barriers only; no swapgs barriers",
        "spectre_v2:Vulnerable; IBPB: disabled; STIBP: disabled; PBRSB-eIBRS: Vulnerable; BHI: Vulnerable",
        "tsx_async_abort:Mitigation: TSX disabled",
    ];
    let mut facts = host("mitigations=off mds=full,nosmt l1d_flush=on", &files);
    facts.cpu.flags = "flush_l1d ibrs_enhanced".into();
    boot(&mut facts).smt_off = true;
    assert_eq!(running(&facts), "");
    assert_eq!(interpret(&facts).mode, "none");
}

#[test]
fn a_shared_mechanism_runs_once_in_its_widest_form() {
    let mmio = "mmio_stale_data:Mitigation: Clear CPU buffers";
    assert_eq!(
        running(&host("", &[mmio, "mds:Mitigation: Clear CPU buffers"])),
        "buffer_clear"
    );
    let unret = "retbleed:Mitigation: untrained return thunk";
    let with_srso = |srso| running(&host("", &[unret, srso]));
    assert_eq!(
        with_srso("spec_rstack_overflow:Mitigation: Safe RET"),
        "return_thunk=SafeRet"
    );
    assert_eq!(
        with_srso("spec_rstack_overflow:Mitigation: IBPB"),
        "ibpb_entry ibpb_vmexit/guests"
    );
}

#[test]
fn nothing_runs_for_guests_without_kvm() {
    let files = [
        "mmio_stale_data:Mitigation: Clear CPU buffers",
        "vmscape:Mitigation: IBPB on VMEXIT",
    ];
    let mut facts = host("", &files);
    boot(&mut facts).kvm_loaded = false;
    assert_eq!(running(&facts), "");
    facts.boot = None;
    assert_eq!(running(&facts), "ibpb_vmexit/guests");
}

#[test]
fn tsa_without_microcode_clears_buffers_only_in_guests_of_older_kernels() {
    let mut facts = host(
        "",
        &["tsa:Vulnerable: Clear CPU buffers attempted, no microcode"],
    );
    assert_eq!(running(&facts), "");
    facts.guest = true;
    assert_eq!(running(&facts), "buffer_clear");
    boot(&mut facts).kernel = Some((6, 16));
    assert_eq!(running(&facts), "");
}

#[test]
fn flags_and_options_reveal_what_no_file_does() {
    let mut facts = host("pti=on l1d_flush=on", &["meltdown:Not affected"]);
    facts.cpu.flags = "fpu pti flush_l1d".into();
    assert_eq!(running(&facts), "kpti l1d_flush/opt_in");
}

#[test]
fn smt_off_counts_only_when_a_mitigation_asked_for_it() {
    for (command_line, smt_off, expected) in [
        ("mitigations=auto,nosmt", true, "smt_off"),
        ("l1tf=full,force", true, "smt_off"),
        ("mds=full", true, ""),
        ("nosmt mds=full,nosmt", true, ""),
        ("mitigations=auto,nosmt", false, "stibp"),
    ] {
        let mut facts = host(command_line, &["spectre_v2:Vulnerable; STIBP: always-on"]);
        boot(&mut facts).smt_off = smt_off;
        assert_eq!(running(&facts), expected, "{command_line}");
    }
}

#[test]
fn seccomp_opts_tasks_in_by_the_kernels_default_or_on_request() {
    let prctl = "Mitigation: Speculative Store Bypass disabled via prctl";
    let seccomp = &format!("{prctl} and seccomp")[..];
    for (kernel, command_line, ssbd, policy) in [
        ((5, 10), "", "Vulnerable", "seccomp"),
        ((5, 16), "", "Vulnerable", "opt_in"),
        ((5, 14), "", prctl, "opt_in"),
        ((5, 10), "spec_store_bypass_disable=prctl", prctl, "seccomp"),
        ((5, 10), "spectre_v2_user=prctl", seccomp, "opt_in"),
        ((6, 12), "spectre_v2_user=seccomp", prctl, "seccomp"),
    ] {
        let spectre = "spectre_v2:Vulnerable, IBPB: conditional, STIBP: conditional";
        let mut facts = host(
            command_line,
            &[spectre, &format!("spec_store_bypass:{ssbd}")],
        );
        boot(&mut facts).kernel = Some(kernel);
        let found = running(&facts);
        assert!(
            found.starts_with(&format!("ibpb/{policy}")),
            "{kernel:?} {command_line}: {found}"
        );
        assert!(
            found.ends_with(&format!("stibp/{policy}")),
            "{kernel:?} {command_line}: {found}"
        );
    }
}

#[test]
fn fields_that_the_ebpf_warning_hides_are_inferred() {
    let files = [
        "indirect_target_selection:Not affected",
        "spectre_v2:Vulnerable: eIBRS with unprivileged eBPF",
    ];
    for (command_line, flags, expected) in [
        ("", "ibpb", "bhb_clear eibrs ibpb/opt_in"),
        (
            "spectre_v2_user=on",
            "ibpb serialize",
            "bhi_dis_s eibrs ibpb_always",
        ),
        ("spectre_bhi=off spectre_v2=on", "ibpb", "eibrs ibpb_always"),
        ("spectre_bhi=vmexit", "fpu", "bhb_clear/guests eibrs"),
        ("spectre_bhi=off spectre_v2_user=off", "ibpb", "eibrs"),
    ] {
        let mut facts = host(command_line, &files);
        facts.cpu.flags = flags.into();
        facts.cpu.bugs = "spectre_v2 bhi".into();
        boot(&mut facts).kvm_loaded = expected.contains("/guests");
        assert_eq!(running(&facts), expected, "{command_line}");
    }
}
