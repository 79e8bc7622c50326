//! Makes the runs of one recording, and keeps those that were made whatever ends them.

use std::io::ErrorKind;
use std::process::Command;

use mitax_measure::{Error, OptIn, Recorder};
use mitax_model::stats::Seconds;
use mitax_model::tax::{RecordedRun, without_arguments};

use super::RecordArguments;
use super::progress::Progress;
use super::signals::SignalForwarder;
use crate::commands::terminal;

#[derive(Default)]
pub struct RunSeries {
    pub runs: Vec<RecordedRun>,
    /// With `--with`, this has the CPU time of the control run that is paired with each run.
    pub plain_cpu_seconds: Vec<Seconds>,
}

impl RunSeries {
    /// Makes the runs, and returns the exit status.
    pub fn record(
        &mut self,
        recorder: &mut Recorder,
        arguments: &RecordArguments,
        opt_in: Option<OptIn>,
        signals: &SignalForwarder,
    ) -> u8 {
        let progress = Progress::new(
            arguments.warmup,
            arguments.runs,
            arguments.duration.is_some(),
        );
        for index in 0..arguments.warmup + arguments.runs {
            signals.begin_run();
            if let Some(status) = signals.interruption() {
                return status;
            }
            progress.begin_run(index);
            let command = || {
                let mut command = Command::new(&arguments.command[0]);
                command.args(&arguments.command[1..]);
                command
            };
            let outcome = match (arguments.duration, opt_in) {
                (Some(duration), _) => recorder
                    .observe(duration, |share| {
                        progress.advance(index, share.0);
                        signals.interruption().is_none()
                    })
                    .map(|run| (run, None)),
                (None, Some(opt_in)) => pair(recorder, &command, opt_in, index, signals),
                (None, None) => recorder.run(&mut command()).map(|run| (run, None)),
            };
            let (run, plain) = match outcome {
                Ok(both) => both,
                Err(error) => {
                    drop(progress);
                    return report(error);
                }
            };
            let (status, interruption) = (run.exit_status, signals.interruption());
            // A run that was cut short would skew the others, but it is better than nothing.
            if index >= arguments.warmup && (interruption.is_none() || self.runs.is_empty()) {
                if status == 0 || self.runs.is_empty() {
                    recorder.keep_run();
                }
                self.runs.push(run);
                self.plain_cpu_seconds.extend(plain);
            }
            // To a lone command, such as a server, the signal may be its usual end.
            let is_lone = arguments.duration.is_none() && arguments.warmup + arguments.runs == 1;
            if status != 0 || is_lone {
                return status;
            }
        }
        signals.interruption().unwrap_or(0)
    }
}

/// Returns an opted-in run and its control's CPU time, or else the run that ended the series. The
/// two take turns to go first, so that a drift in the machine's speed cancels.
fn pair(
    recorder: &mut Recorder,
    command: &dyn Fn() -> Command,
    opt_in: OptIn,
    index: u32,
    signals: &SignalForwarder,
) -> Result<(RecordedRun, Option<Seconds>), Error> {
    let mut run = |mitigate| {
        let mut command = command();
        opt_in.apply(&mut command, mitigate);
        if mitigate {
            recorder.run(&mut command)
        } else {
            recorder.run_control(&mut command)
        }
    };
    let is_opted_in_first = index % 2 == 1;
    let first = run(is_opted_in_first)?;
    signals.begin_run();
    if first.exit_status != 0 || signals.interruption().is_some() {
        return Ok((first, None));
    }
    let second = run(!is_opted_in_first)?;
    Ok(if second.exit_status != 0 {
        (second, None)
    } else if is_opted_in_first {
        (first, Some(second.bill.cpu_seconds))
    } else {
        (second, Some(first.bill.cpu_seconds))
    })
}

/// Prints the error, and returns the exit status that a shell would.
fn report(mut error: Error) -> u8 {
    // What cannot start is often an assignment, or a whole command line in quotes.
    if let Error::Spawn { program, .. } = &mut error {
        *program = without_arguments(program);
    }
    let status = match &error {
        Error::Spawn { source, .. } if source.kind() == ErrorKind::NotFound => 127,
        Error::Spawn { .. } => 126,
        _ => 1,
    };
    terminal::report(&error.into());
    status
}
