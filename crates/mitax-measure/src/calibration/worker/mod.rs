//! Runs in calibration's child process, and times each experiment that the parent asks for.
//!
//! Stored references timed these loops, so an existing loop must never change.

mod architecture;
mod basket;
mod kernel_loops;
mod operations;
mod own_time;
mod refill;
mod replay;
mod seccomp;
mod slowdown;
mod switches;
mod timing;
mod work;

use std::io::{self, Write};

use mitax_model::mechanism::{ActiveMechanism, Experiment};
use mitax_model::stats::{Estimate, Seconds};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::protocol::{Effort, Loop, Request};
use crate::Error;
use crate::sources::process::allow_huge_pages;
use crate::sources::speculation::{self, Control};

pub fn run_worker() -> Result<(), Error> {
    serve().map_err(Error::Calibration)
}

fn serve() -> io::Result<()> {
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    // The setting must be the same whether the daemon or a command started this process.
    allow_huge_pages(true);
    let mut mechanisms = Vec::new();
    for line in io::stdin().lines() {
        let request = serde_json::from_str(&line?)?;
        let answer = answer(request, &mut mechanisms).map_err(|error| error.to_string());
        writeln!(io::stdout(), "{}", json!(answer))?;
    }
    Ok(())
}

fn answer(request: Request, active: &mut Vec<ActiveMechanism>) -> io::Result<Value> {
    Ok(match request {
        Request::Prepare { mechanisms, cpus } => {
            *active = mechanisms;
            cpus.settle_on_one()?;
            speculation::drop_inherited_opt_ins();
            switches::stop_preempting();
            Value::Null
        }
        Request::IsFiltered => json!(seccomp::is_filtered()?),
        Request::Time(experiment, effort) => json!(time(experiment, effort, active)?),
        Request::Basket => json!(basket::time()?),
        Request::NullSyscalls => json!(timing::one_at_a_time(&mut kernel_loops::null_syscall())),
        Request::Gaps { seconds, count } => json!(timing::longest_gaps(seconds.0, count)),
        Request::TimeThunk(experiment, context) => json!(replay::time_thunk(experiment, context)?),
        Request::RunLoop(kind, seconds) => {
            let mut work = match kind {
                Loop::Kernel(experiment) => kernel_loops::build(experiment)?,
                Loop::Thunk(experiment, context) => replay::thunk_loop(experiment, context)?,
            };
            json!(timing::run_loop(&mut work, seconds.0))
        }
    })
}

fn time(
    experiment: Experiment,
    effort: Effort,
    active: &[ActiveMechanism],
) -> io::Result<Estimate<Seconds>> {
    match experiment {
        Experiment::PageFault => kernel_loops::time_page_fault(effort),
        Experiment::NullSyscall => Ok(timing::each(&mut kernel_loops::null_syscall(), effort)),
        Experiment::FilteredNullSyscall => {
            seccomp::under_filter(|| timing::each(&mut kernel_loops::null_syscall(), effort))
        }
        Experiment::ThreadSwitch => switches::between_threads(effort),
        Experiment::ProcessSwitch => switches::processes_over_threads(),
        Experiment::IbpbOptIn => switches::opted_in_over_plain(Control::IndirectBranch),
        Experiment::SsbdToggle => switches::opted_in_over_plain(Control::StoreBypass),
        Experiment::SsbdSpread => slowdown::measure(Control::StoreBypass),
        Experiment::StibpSpread => slowdown::measure(Control::IndirectBranch),
        Experiment::TypicalRefill => Ok(refill::typical()),
        Experiment::PageWalk => Ok(timing::each(&mut refill::page_walk()?, effort)),
        Experiment::FullRefill => refill::full(),
        _ => replay::time(experiment, active),
    }
}
