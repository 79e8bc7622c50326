//! Finds cheaper ways for the kernel to report the same vulnerabilities as mitigated.

use std::collections::BTreeSet;

use super::{Remedy, RemedyKind};
use crate::host::{Host, KernelFeature};
use crate::mechanism::{ActiveMechanism, Defence, Mechanism};

const CALL_DEPTH_SINCE: (u32, u32) = (6, 2);

pub fn remedies(host: &Host) -> Vec<Remedy> {
    [call_depth(host), return_thunk(host), pcid(host)]
        .into_iter()
        .flatten()
        .collect()
}

/// Returns the defences that keep a mechanism running on this host. It stops only when all do.
pub fn defences_needing(active: ActiveMechanism, host: &Host) -> BTreeSet<Defence> {
    let does =
        |&&(defence, sign): &&(Defence, &str)| sign.is_empty() || status_says(host, defence, sign);
    let needed = active.defences().iter().filter(does);
    needed.map(|&(defence, _)| defence).collect()
}

/// Whether the defence's vulnerability file has these words, and does not negate them.
pub fn status_says(host: &Host, defence: Defence, words: &str) -> bool {
    let name = defence.switch(host.architecture).file;
    let file = host.mitigations.file(name);
    let detail = file.map(|it| it.detail.to_lowercase()).unwrap_or_default();
    detail.contains(words) && !detail.contains(&format!("no {words}"))
}

/// Returns the active mechanisms that retpolines make needless, on a CPU without enhanced IBRS.
pub fn replaced_by_retpolines(host: &Host) -> BTreeSet<Mechanism> {
    use Mechanism::{BhbClear, IbpbBpf, Ibrs};
    host.mitigations
        .names_where(|it| matches!(it.name, Ibrs | BhbClear | IbpbBpf))
}

/// Returns the options that select retpolines. They keep the IBPB and STIBP that `spectre_v2=on`
/// forced.
pub fn with_retpolines(retbleed: &'static str, host: &Host) -> Vec<&'static str> {
    let is_forced = host.boot_flag("spectre_v2") == Some("on");
    let mut flags = vec!["spectre_v2=retpoline", retbleed];
    flags.extend(is_forced.then_some("spectre_v2_user=on"));
    flags
}

fn call_depth(host: &Host) -> Option<Remedy> {
    host.mitigations.active(Mechanism::Ibrs)?;
    host.mitigations
        .file("retbleed")
        .filter(|it| it.detail == "IBRS")?;
    let mut turns_off = replaced_by_retpolines(host);
    turns_off.extend(
        host.mitigations
            .active(Mechanism::ItsThunk)
            .map(|it| it.name),
    );
    let doubt = match host.kernel_features {
        Some(_) => "",
        None => {
            " A kernel that was built without it ends up open to Retbleed, so check `mitax status` afterwards."
        }
    };
    host.kernel_has(KernelFeature::CallDepth, CALL_DEPTH_SINCE).then(|| Remedy {
        summary: "Use retpolines and call-depth tracking in place of ibrs".to_owned(),
        turns_off,
        turns_on: [Mechanism::Retpoline, Mechanism::CallDepth].into(),
        risk: Some(format!(
            "Call-depth tracking makes Retbleed much harder, but unlike IBRS it is not a full barrier.{doubt}"
        )),
        ..Remedy::booting_with(RemedyKind::SameProtection, with_retpolines("retbleed=stuff", host))
    })
}

fn return_thunk(host: &Host) -> Option<Remedy> {
    let is_smt_off = host
        .boot_flag("retbleed")
        .is_some_and(|it| it.contains("nosmt"));
    let flag = |defence| match defence {
        Defence::Retbleed if is_smt_off => "retbleed=unret,nosmt",
        Defence::Retbleed => "retbleed=unret",
        _ => "spec_rstack_overflow=safe-ret",
    };
    let defences = defences_needing(host.mitigations.active(Mechanism::IbpbEntry)?, host);
    // The untrained return thunk protects only AMD's and Hygon's CPUs.
    (!defences.is_empty() && !status_says(host, Defence::Retbleed, "non-amd")).then(|| Remedy {
        summary: "Use a return thunk in place of ibpb_entry".to_owned(),
        turns_off: [Mechanism::IbpbEntry].into(),
        turns_on: [Mechanism::ReturnThunk].into(),
        risk: Some(
            "On Zen 1 and 2, short windows of speculation at the ends of basic blocks stay open."
                .to_owned(),
        ),
        ..Remedy::booting_with(RemedyKind::SameProtection, defences.into_iter().map(flag))
    })
}

fn pcid(host: &Host) -> Option<Remedy> {
    let change = "Have the hypervisor show the CPU's pcid and invpcid features, as QEMU does with -cpu host, \
                  and restart this machine. Intel's CPUs have both from Haswell on, and AMD's from Zen 3.";
    let is_chosen = host.boot_flags.iter().flatten().any(|it| it == "nopcid");
    (host.lacks_pcid && host.hypervisor.is_some() && !is_chosen).then(|| Remedy {
        summary: "Keep kpti from emptying the TLB at each entry".to_owned(),
        change: change.to_owned(),
        lessens: [Mechanism::Kpti].into(),
        risk: Some(
            "The machine can then migrate only to hosts that have every feature that it is shown."
                .to_owned(),
        ),
        ..Remedy::default()
    })
}
