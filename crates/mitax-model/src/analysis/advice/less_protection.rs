//! Finds the boot options that give up a defence, and all that follows from each.

use std::collections::BTreeSet;

use strum::IntoEnumIterator;

use super::same_protection::{
    defences_needing, replaced_by_retpolines, status_says, with_retpolines,
};
use super::{Remedy, RemedyKind};
use crate::host::{Architecture, Host, KernelFeature, State};
use crate::mechanism::{ActiveMechanism, Defence, Mechanism, Policy, Vector};

const VECTORS_SINCE: (u32, u32) = (6, 17);
const NO_BHB_SINCE: (u32, u32) = (6, 1);

type Defences = BTreeSet<Defence>;

pub fn remedies(host: &Host) -> Vec<Remedy> {
    let each = host
        .mitigations
        .mechanisms
        .iter()
        .filter_map(|&active| turning_off(active, host));
    let others = [without_ibrs(host), with_smt(host), container_runtime(host)];
    each.chain(others.into_iter().flatten())
        .chain(only_on_request(host))
        .chain(attack_vectors(host))
        .collect()
}

fn turning_off(active: ActiveMechanism, host: &Host) -> Option<Remedy> {
    let mut defences = defences_needing(active, host);
    defences.first()?;
    let is_arm = host.architecture == Architecture::Aarch64;
    if is_arm
        && defences.contains(&Defence::BranchHistory)
        && !host.kernel_has(KernelFeature::NospectreBhb, NO_BHB_SINCE)
    {
        return None;
    }
    let mut flags: Vec<_> = defences
        .iter()
        .map(|it| it.switch(host.architecture).off)
        .collect();
    if defences.contains(&Defence::SpectreV2User) {
        flags.extend(unforcing(host));
    }
    if defences.contains(&Defence::SpectreV2) {
        defences.extend([Defence::SpectreV2User, Defence::BranchHistory, Defence::Its]);
        // Intel's ways to stop Retbleed all rest on one against Spectre v2.
        if status_says(host, Defence::Retbleed, "ibrs")
            || status_says(host, Defence::Retbleed, "stuffing")
        {
            defences.insert(Defence::Retbleed);
        }
    }
    Some(giving_up(&defences, flags, host))
}

/// `spectre_v2=on` overrules `spectre_v2_user`.
fn unforcing(host: &Host) -> Option<&'static str> {
    (host.boot_flag("spectre_v2") == Some("on")).then_some("spectre_v2=auto")
}

fn giving_up(
    defences: &Defences,
    flags: impl IntoIterator<Item = impl ToString>,
    host: &Host,
) -> Remedy {
    let flags = flags.into_iter().map(|it| it.to_string());
    let flags = flags.chain(keeping_smt_off(defences, host));
    let mut remedy = Remedy::booting_with(RemedyKind::LessProtection, flags);
    let mut running = Defences::new();
    for &active in &host.mitigations.mechanisms {
        let needed_by = defences_needing(active, host);
        if !needed_by.is_empty() && needed_by.is_subset(defences) {
            remedy.turns_off.insert(active.name);
        }
        running.extend(needed_by);
    }
    let mut risks = Vec::new();
    for defence in defences {
        let (switch, is_running) = (defence.switch(host.architecture), running.contains(defence));
        if !is_running && holds_without_its_option(*defence, defences, host) {
            continue;
        }
        // A kernel can run a mechanism and still say that it is vulnerable, as without microcode.
        let is_lost =
            |state| state == State::Mitigated || (is_running && state == State::Vulnerable);
        let file = host.mitigations.file(switch.file);
        let lost: Vec<_> = file
            .iter()
            .flat_map(|file| file.cves.iter().filter(|it| is_lost(file.state_of(it))))
            .filter(|cve| switch.only_cves.is_empty() || switch.only_cves.contains(&cve.as_str()))
            .cloned()
            .collect();
        let has_own_cve = !lost.is_empty() && *defence != Defence::SpectreV2User;
        if (is_running || has_own_cve) && !risks.contains(&switch.risk) {
            risks.push(switch.risk);
        }
        remedy.exposes.extend(lost);
    }
    let stibp_stops_retbleed = status_says(host, Defence::Retbleed, "stibp protection");
    if remedy.turns_off.contains(&Mechanism::Stibp) && stibp_stops_retbleed {
        if let Some(retbleed) = host.mitigations.file("retbleed") {
            remedy.exposes.extend(retbleed.cves.clone());
        }
        risks.push(
            "Through Retbleed, a program can read the kernel's memory from a core's other thread.",
        );
    }
    // Between programs and between guests, only the IBPB of `spectre_v2_user` stops SRSO.
    if defences.contains(&Defence::SpectreV2User)
        && let Some(srso) = host.mitigations.file("spec_rstack_overflow")
        && srso.state == State::Mitigated
        && srso.detail != "IBPB"
    {
        remedy.exposes.extend(srso.cves.clone());
    }
    if stibp_stops_retbleed
        && status_says(host, Defence::SpectreV2User, "stibp: always-on")
        && defences.contains(&Defence::Retbleed)
        && !remedy.turns_off.contains(&Mechanism::Stibp)
    {
        remedy.lessens.insert(Mechanism::Stibp);
        risks.push(
            "Unless the CPU prefers it always on, stibp then guards only programs that ask from a core's other thread.",
        );
    }
    Remedy {
        summary: format!("Turn off {}", Mechanism::list(&remedy.turns_off)),
        risk: Some(risks.join(" ")),
        ..remedy
    }
}

/// A defence that turned SMT off would turn it on again by going, and reopen far more than its own CVEs.
fn keeping_smt_off(given_up: &Defences, host: &Host) -> Option<String> {
    host.mitigations.active(Mechanism::SmtOff)?;
    let holders = [Defence::Mds, Defence::Taa, Defence::Mmio, Defence::Retbleed];
    holders
        .iter()
        .any(|it| given_up.contains(it) && status_says(host, *it, "smt disabled"))
        .then(|| "nosmt".to_owned())
}

/// Whether a defence that runs no mechanism stays mitigated by other means once it is turned off.
fn holds_without_its_option(defence: Defence, given_up: &Defences, host: &Host) -> bool {
    match defence {
        // Retpolines mitigate it.
        Defence::BranchHistory => !given_up.contains(&Defence::SpectreV2),
        // A host without guests is not exposed.
        Defence::L1tf => true,
        Defence::Srso => status_says(host, defence, "smt disabled"),
        _ => false,
    }
}

fn without_ibrs(host: &Host) -> Option<Remedy> {
    host.mitigations.active(Mechanism::Ibrs)?;
    status_says(host, Defence::Retbleed, "ibrs").then(|| Remedy {
        summary: "Use retpolines alone in place of ibrs".to_owned(),
        turns_off: replaced_by_retpolines(host),
        turns_on: [Mechanism::Retpoline].into(),
        ..giving_up(
            &[Defence::Retbleed].into(),
            with_retpolines("retbleed=off", host),
            host,
        )
    })
}

fn with_smt(host: &Host) -> Option<Remedy> {
    host.mitigations.active(Mechanism::SmtOff)?;
    let relaxed = |flag: &String| match flag.as_str() {
        // `l1tf=flush` alone would also flush on fewer entries to a guest.
        "l1tf=full" | "l1tf=full,force" => {
            Some("l1tf=flush kvm_intel.vmentry_l1d_flush=always".to_owned())
        }
        "retbleed=nosmt" => Some("retbleed=auto".to_owned()),
        _ => flag.contains(",nosmt").then(|| flag.replace(",nosmt", "")),
    };
    let replacing = |old: &String| Some(format!("{old} with {}", relaxed(old)?));
    let changes: Vec<_> = host
        .boot_flags
        .as_ref()?
        .iter()
        .filter_map(replacing)
        .collect();
    let files = Mechanism::SmtOff
        .row()
        .serves
        .iter()
        .filter_map(|it| host.mitigations.file(it));
    Some(Remedy {
        summary: "Use each core's second thread".to_owned(),
        turns_off: [Mechanism::SmtOff].into(),
        exposes: files
            .filter(|it| it.state != State::NotAffected)
            .flat_map(|it| it.cves.clone())
            .collect(),
        risk: Some(
            "Programs and guests on a core's two threads can read each other's data.".to_owned(),
        ),
        kind: RemedyKind::LessProtection,
        // A later option does not undo `nosmt`, so none can be added to do this.
        change: format!("In the boot options, replace {}.", changes.join(", and ")),
        ..Remedy::default()
    })
}

fn only_on_request(host: &Host) -> Vec<Remedy> {
    let is_imposed = |active: ActiveMechanism| match (active.name, active.policy) {
        // Otherwise the CPU prefers it so, or Retbleed needs it.
        (Mechanism::Stibp, Policy::Always) => {
            status_says(host, Defence::SpectreV2User, "stibp: forced")
        }
        (_, policy) => matches!(policy, Policy::Always | Policy::Seccomp),
    };
    let store_bypass = match host.architecture {
        Architecture::X86_64 => "spec_store_bypass_disable=prctl",
        Architecture::Aarch64 => "ssbd=kernel",
    };
    let mut user_flags = vec!["spectre_v2_user=prctl"];
    user_flags.extend(unforcing(host));
    let choices = [
        (Defence::StoreBypass, vec![store_bypass]),
        (Defence::SpectreV2User, user_flags),
    ];
    let remedy = |(defence, flags)| {
        let lessens: BTreeSet<_> = host
            .mitigations
            .names_where(|it| is_imposed(it) && defences_needing(it, host).contains(&defence));
        (!lessens.is_empty()).then(|| Remedy {
            summary: format!("Keep {} only for programs that ask", Mechanism::list(&lessens)),
            turns_off: BTreeSet::new(),
            lessens,
            risk: Some("Programs that do not ask for protection can be read by others, or by code that they run in a JIT.".to_owned()),
            ..giving_up(&[defence].into(), flags, host)
        })
    };
    choices.into_iter().filter_map(remedy).collect()
}

fn container_runtime(host: &Host) -> Option<Remedy> {
    let lessens: BTreeSet<_> = host
        .mitigations
        .names_where(|it| it.policy == Policy::Seccomp);
    let defences = [Defence::StoreBypass, Defence::SpectreV2User].into();
    lessens.contains(&Mechanism::Ssbd).then(|| Remedy {
        summary: format!(
            "Stop the container runtime from opting every container in to {}",
            Mechanism::list(&lessens)
        ),
        change:
            "Upgrade runc to 1.2 or later, which does not opt them in, and restart the containers. \
                 Add no flags to their seccomp profile: an older runc then refuses to start them."
                .to_owned(),
        turns_off: BTreeSet::new(),
        lessens,
        ..giving_up(&defences, [""; 0], host)
    })
}

fn attack_vectors(host: &Host) -> Vec<Remedy> {
    use Vector::{GuestGuest, GuestHost, UserKernel, UserUser};
    // The new option must keep all that the present one says, so that has to be known.
    if host.architecture != Architecture::X86_64
        || !host.kernel_has(KernelFeature::AttackVectors, VECTORS_SINCE)
        || host.boot_flags.is_none()
    {
        return Vec::new();
    }
    let now = host.boot_flag("mitigations").unwrap_or("auto");
    let remedy = |(summary, vectors): (&str, [Vector; 2])| {
        let added = vectors
            .map(|it| it.to_string())
            .into_iter()
            .filter(|it| !now.contains(it));
        let flag = added.fold(format!("mitigations={now}"), |flag, it| {
            format!("{flag},{it}")
        });
        let gives_up = |vector: Vector| flag.contains(&vector.to_string());
        let goes = |defence: &Defence| {
            let switch = defence.switch(host.architecture);
            // A vulnerability's own option overrules the vectors.
            let own = switch
                .off
                .split('=')
                .next()
                .and_then(|name| host.boot_flag(name));
            // The CPU has no way to apply it to guests alone.
            let stays_for_guests = *defence == Defence::BranchHistory
                && host.mitigations.active(Mechanism::BhiDisS).is_some()
                && !gives_up(GuestHost);
            !switch.vectors.is_empty()
                && switch.vectors.iter().all(|&it| gives_up(it))
                && own.is_none_or(|it| it == "auto")
                && !stays_for_guests
        };
        // Kernels without the commit 3457b3bcd344 drop it for local programs along with guests.
        let keeps_bhi = (gives_up(GuestHost) && !gives_up(UserKernel))
            && host.boot_flag("spectre_bhi").is_none()
            && host
                .mitigations
                .mechanisms
                .iter()
                .any(|&it| defences_needing(it, host).contains(&Defence::BranchHistory));
        let flags = [flag.as_str()].into_iter();
        let mut remedy = giving_up(
            &Defence::iter().filter(goes).collect(),
            flags.chain(keeps_bhi.then_some("spectre_bhi=on")),
            host,
        );
        // What runs for guests alone stays while the host is guarded from them.
        let is_for_guests = |name| {
            host.mitigations
                .active(name)
                .is_some_and(|it| it.policy == Policy::Guests)
        };
        remedy
            .turns_off
            .retain(|&it| !is_for_guests(it) || gives_up(GuestHost));
        let is_new = flag != format!("mitigations={now}");
        (is_new && !remedy.turns_off.is_empty()).then(|| Remedy {
            summary: summary.to_owned(),
            change: format!(
                "{} That turns off {}.",
                remedy.change,
                Mechanism::list(&remedy.turns_off)
            ),
            ..remedy
        })
    };
    let choices = [
        ("Trust every local program", [UserKernel, UserUser]),
        ("Trust every guest", [GuestHost, GuestGuest]),
        (
            "Leave the kernel open to programs and guests",
            [UserKernel, GuestHost],
        ),
    ];
    let all: Vec<_> = choices.into_iter().filter_map(remedy).collect();
    // An option is left out where a part of it does the same on this host.
    let words =
        |it: &Remedy| -> BTreeSet<_> { it.boot_flags[0].split(',').map(String::from).collect() };
    let is_outdone = |it: &Remedy| {
        all.iter().any(|other| {
            (&other.turns_off, &other.exposes) == (&it.turns_off, &it.exposes)
                && words(other).is_subset(&words(it))
                && words(other) != words(it)
        })
    };
    all.iter().filter(|it| !is_outdone(it)).cloned().collect()
}
