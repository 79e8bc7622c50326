//! The slowdown that the daemon reports after an update, against the same work on both boots.

mod boots;
mod judging;

use anyhow::Result;
use mitax_lab::{Cpu, Kernel};

use self::boots::Stage;
use self::judging::{Changed, Harmless};
use crate::judge::report::Report;
use crate::lab::boot::{Boot, Clock};
use crate::lab::workload::{Job, Workload};
use crate::lab::{Lab, in_parallel};

const WORKLOADS: [Workload; 5] = [
    Workload::Redis,
    Workload::Stat,
    Workload::Pipe,
    Workload::Fault,
    Workload::ForkExec,
];
const SHORT_CALLS: [Workload; 1] = [Workload::Getpid];
const OTHER_WORKLOADS: [Workload; 2] = [Workload::Mmap, Workload::Signal];
/// Slow enough that each job lasts for several windows.
const SHIFT: u8 = 2;
const REPEAT: u32 = 6;

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    let usual = Boot::new(Cpu::Amd).clock(Clock::Instructions { shift: SHIFT });
    let jobs = |workloads: &[Workload]| workloads.iter().map(|it| it.job()).collect::<Vec<_>>();
    let main: Vec<Job> = jobs(lab.workloads(&WORKLOADS));
    let stage = |name: &str, boot| Stage {
        name: name.to_owned(),
        boot,
        jobs: main.clone(),
        repeat: REPEAT,
    };
    let first = |boot| stage("first", boot);
    // The emulator's KPTI is a few instructions, which show only in the shortest calls.
    let calling = Stage {
        jobs: jobs(&SHORT_CALLS),
        repeat: 5 * REPEAT,
        ..stage("short-calls", usual)
    };
    let [old, older, oldest] =
        [Kernel::V6_12, Kernel::V6_1, Kernel::V5_10].map(|it| first(usual.kernel(it)));
    in_parallel(&[&old, &older, &oldest, &calling], |stage| {
        Ok(vec![stage.run(lab, None)?])
    })?;

    let updates = [
        (&old, usual.option("init_on_free=1")),
        (&old, usual.option("slub_debug")),
        (&oldest, usual),
        (&older, usual),
        (&old, usual.kernel(Kernel::V7_3)),
        (&calling, usual.flag("pti=on")),
    ];
    let changed = in_parallel(&updates, |&(before, boot)| {
        let after = Stage {
            name: format!("after-{}", before.boot),
            boot,
            ..before.clone()
        };
        let truths = |boot| lab.truths(boot, &before.jobs);
        let both = truths(before.boot)?
            .into_iter()
            .zip(truths(boot)?)
            .map(Into::into);
        Ok(vec![Changed {
            name: format!("{} to {boot}", before.boot).replace(&format!(",shift={SHIFT}"), ""),
            truths: before
                .jobs
                .iter()
                .map(|job| job.name.clone())
                .zip(both)
                .collect(),
            outcome: after.run(lab, Some(before))?,
        }])
    })?;

    // A flag that does nothing, since with no change at all nothing is compared.
    let rebooted = usual.option("mitax_lab.idle=1");
    let slower_cpu = rebooted.clock(Clock::Instructions { shift: SHIFT + 1 });
    let harmless = [
        stage("reboot", rebooted),
        Stage {
            jobs: main.iter().take(1).cloned().collect(),
            repeat: 5 * REPEAT,
            ..stage("five-times-the-load", rebooted)
        },
        Stage {
            jobs: jobs(&OTHER_WORKLOADS),
            ..stage("other-work", rebooted)
        },
        stage("half-the-speed", slower_cpu),
    ];
    let harmless = in_parallel(&harmless, |stage| {
        let outcome = stage.run(lab, Some(&old))?;
        let name = stage.name.clone();
        Ok(vec![Harmless { name, outcome }])
    })?;

    judging::judge(&changed, &harmless, report)
}
