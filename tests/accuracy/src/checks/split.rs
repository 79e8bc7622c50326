//! The share of one of two callers, against the tax of each when it runs alone.

use anyhow::Result;
use mitax_harness::Timing;

use crate::judge::report::AccuracyReport;
use crate::lab::boot::{LabBoot, PRELUDE};
use crate::lab::recorder::{PROFILE, REFERENCE};
use crate::lab::{Lab, in_parallel};

const CHECK: &str = "One caller's share of the tax";
const ROUNDS: u32 = 2000;

pub fn run(lab: &Lab, report: &mut AccuracyReport) -> Result<()> {
    let cases = in_parallel(&lab.models(), |&boot| {
        let guest = boot.guest().with_callers(boot.cpu.arch())?;
        let record = format!("mitax record --reference {REFERENCE} --output");
        let script = format!(
            "{record} /out/callers.json --flamegraph /out/callers.svg -- callers {ROUNDS}
            {record} /out/processes.json --profile /out/{PROFILE} -- sh -c 'light {ROUNDS} light & heavy {ROUNDS} heavy; wait'"
        );
        let run = (lab.recorder).run_calibrated(
            boot,
            lab.recorder.with_reference(guest, boot)?,
            &script,
        )?;
        let shares = [
            ("syscall", run.share_of("callers.json", "syscalls", "read")?),
            (
                "process",
                run.share_of("processes.json", "processes", "heavy")?,
            ),
            ("stack", run.share_in_graph("callers.svg", "heavy")?),
        ];
        let truth = true_share(boot)?;
        Ok(shares
            .map(|(by, share)| (format!("{boot} by {by}"), truth, share))
            .into())
    })?;
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let rows = (cases.iter())
        .map(|(name, truth, share)| vec![name.clone(), percent(*truth), percent(*share)]);
    report.table(CHECK, &["Case", "Truth", "mitax"], rows.collect());
    let errors: Vec<_> = cases
        .into_iter()
        .map(|(name, truth, share)| (name, share - truth))
        .collect();
    report.within(&format!("{CHECK}, in points"), 0.10, &errors);
    Ok(())
}

fn true_share(boot: LabBoot) -> Result<f64> {
    let time = |boot: LabBoot| {
        let script = format!(
            "{PRELUDE}for it in light heavy; do workload time callers {ROUNDS} $it >>/out/times; done"
        );
        let run = boot
            .guest()
            .with_callers(boot.cpu.arch())?
            .run(&script)?
            .checked()?;
        run.series::<Timing>("times")
    };
    let (on, off) = (time(boot)?, time(boot.off())?);
    let [light, heavy] = [0, 1].map(|it| on[it].cpu_ns as f64 - off[it].cpu_ns as f64);
    Ok(heavy / (light + heavy))
}
