//! The slowdown that the daemon reports after an update, against the same work on both boots.

mod boots;
mod judging;
mod sizes;

use anyhow::Result;
use mitax_harness::{Cpu, Kernel};

use self::boots::SHIFT;
pub use self::boots::Stage;
use self::judging::Harmless;
pub use self::sizes::{Changed, judge_sizes};
use crate::judge::report::AccuracyReport;
use crate::lab::boot::{GuestClock, LabBoot};
use crate::lab::workload::{LabJob, LabWorkload};
use crate::lab::{Lab, in_parallel};

const SHORT_CALLS: [LabWorkload; 1] = [LabWorkload::Getpid];
const OTHER_WORKLOADS: [LabWorkload; 2] = [LabWorkload::Mmap, LabWorkload::Signal];

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let old = Stage::first(lab, LabBoot::new(Cpu::Amd));
    let usual = old.boot;
    let jobs = |workloads: &[LabWorkload]| workloads.iter().map(|it| it.job()).collect::<Vec<_>>();
    let stage = |name: &str, boot| Stage {
        name: name.to_owned(),
        boot,
        ..old.clone()
    };
    // The emulator's KPTI is a few instructions, which show only in the shortest calls.
    let calling = Stage {
        jobs: jobs(&SHORT_CALLS),
        repeat: 5 * old.repeat,
        ..stage("short-calls", usual)
    };
    let writing = Stage {
        jobs: vec![LabJob::plain("files", "workload files 15000".to_owned())],
        repeat: 2 * old.repeat,
        ..stage("small-files", usual)
    };
    let [older, oldest] =
        [Kernel::V6_1, Kernel::V5_10].map(|it| Stage::first(lab, usual.kernel(it)));
    in_parallel(&[&old, &older, &oldest, &calling, &writing], |stage| {
        Ok(vec![stage.run(lab, None)?])
    })?;

    let seen = [
        (&old, usual.option("init_on_free=1")),
        (&old, usual.option("slub_debug")),
        (&oldest, usual),
        (&older, usual),
        (&old, usual.kernel(Kernel::V7_3)),
        (&calling, usual.flag("pti=on")),
        (&writing, usual.option("init_on_free=1")),
    ];
    // Never set a factor from these.
    let held_out = [
        (&old, usual.option("page_poison=1")),
        (&old, usual.option("slub_debug=P")),
        (&old, usual.option("audit=1")),
        (&old, usual.option("init_on_alloc=0")),
        (&oldest, usual.kernel(Kernel::V6_1)),
    ];
    let updates: Vec<_> = seen.iter().chain(&held_out).enumerate().collect();
    let changed = in_parallel(&updates, |&(index, &(before, boot))| {
        let after = Stage {
            name: format!("after-{}-{}", before.name, before.boot),
            boot,
            ..before.clone()
        };
        let outcome = after.run(lab, Some(before))?;
        let mut changed = Changed::against_truth(lab, before, boot, outcome.slowdown()?)?;
        changed.is_held_out = index >= seen.len();
        Ok(vec![(changed, outcome)])
    })?;

    // A flag that does nothing, since with no change at all nothing is compared.
    let rebooted = usual.option("mitax_lab.idle=1");
    let slower_cpu = rebooted.clock(GuestClock::Instructions { shift: SHIFT + 1 });
    let harmless = [
        stage("reboot", rebooted),
        Stage {
            jobs: old.jobs.iter().take(1).cloned().collect(),
            repeat: 5 * old.repeat,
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

    judging::judge(changed, &harmless, report)
}
