//! A recording as people read it: its sound runs together.

use mitax_model::stats::Mean;
use mitax_model::tax::{Recording, Run};

use super::caveats::{bases, caveats};
use crate::render::figures::duration;
use crate::render::prose;
use crate::render::table::{self, cell};
use crate::render::view::{Basis, how_to_narrow, tables, words};

pub fn of_recording(recording: &Recording, runs_wanted: u32) -> String {
    let (runs, bill) = (&recording.sound_runs(), recording.bill());
    // A command can be too brief to be charged any CPU time, and then there is no share to give.
    let amount = |share: Option<_>, seconds: Option<_>| match (share, seconds) {
        (None, Some(seconds)) => words::bounded(seconds, duration, ""),
        _ => words::share(share),
    };
    let tax = amount(bill.share(), bill.tax_seconds) + words::priced_part(&bill);
    let count = match runs_wanted {
        1 => String::new(),
        _ => format!(" in {} of {runs_wanted} runs", runs.len()),
    };
    let cpu = duration(bill.cpu_seconds.0 * runs.len() as f64);
    let headline = format!("mitax: {cpu} of CPU time{count}. Tax: {tax}\n")
        + &prose::lines(measured(recording))
        + &prose::lines(how_to_narrow(
            &bill,
            &recording.host,
            &recording.profile.prices.unit_costs,
        ));
    let mut lines = Vec::from_iter(&bill.mechanism_seconds);
    lines.sort_by(|(_, a), (_, b)| b.value.total_cmp(&a.value));
    // The empty cell indents.
    let row = |(&name, _)| {
        [
            cell(""),
            cell(name),
            cell(amount(bill.share_of(name), bill.seconds_of(name))),
        ]
    };
    let rows: Vec<_> = lines.into_iter().map(row).collect();
    headline
        + &table::render(&rows)
        + &why(recording)
        + &means(runs)
        + &bases(Basis::of_recording(recording))
        + &caveats(&bill.unpriced, &recording.profile)
}

fn why(recording: &Recording) -> String {
    const MOST_SERVICES: usize = 3;
    let why = recording.split().why();
    let services = recording.services().into_iter().take(MOST_SERVICES);
    let services =
        services.map(|it| format!("{} {} CPUs", it.name, words::cpus(it.bill.tax_cpus())));
    let lists = [
        ("service", prose::list(services)),
        ("syscall", tables::main_parts(&why.syscalls)),
        ("process", tables::main_parts(&why.processes)),
    ];
    prose::lines(
        lists
            .into_iter()
            .filter_map(|(subject, list)| Some(format!("By {subject}: {}", list?))),
    )
}

fn measured(recording: &Recording) -> Option<String> {
    let pairs = recording.interleaved.as_ref()?.plain_cpu_seconds.len();
    let names = prose::list(recording.opted_in_to())?;
    Some(match recording.measured_cost() {
        None => format!("Too few pairs of runs finished to measure {names}."),
        share => format!(
            "Measured in {pairs} pairs of runs, opting in to {names} costs {} of this command's CPU time.",
            words::share(share)
        ),
    })
}

/// The interval is of the noise between runs. The tax's bounds have that of calibration too.
fn means(runs: &[&Run]) -> String {
    let row = |(label, read): (&str, fn(&Run) -> Option<f64>)| {
        let values: Vec<f64> = runs.iter().map(|run| read(run)).collect::<Option<_>>()?;
        let mean = Mean::of(&values)?;
        let margin = mean.margin()?;
        Some([
            cell(""),
            cell(label),
            cell(duration(mean.value)),
            cell(format!("± {}", duration(margin))),
        ])
    };
    let readings: [(_, fn(&Run) -> _); 3] = [
        ("wall time", |run| Some(run.bill.wall_seconds.0)),
        ("CPU time", |run| Some(run.bill.cpu_seconds.0)),
        ("tax", |run| Some(run.bill.tax_seconds?.value)),
    ];
    let rows: Vec<_> = readings.into_iter().filter_map(row).collect();
    if rows.is_empty() {
        return String::new();
    }
    let count = runs.len();
    format!(
        "Mean of {count} runs, with its 95% interval:\n{}",
        table::render(&rows)
    )
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::example;

    fn text(runs: &[(f64, Option<f64>)], runs_wanted: u32) -> String {
        of_recording(&example::recording(runs), runs_wanted)
    }

    #[test]
    fn the_share_is_of_the_cpu_time_of_all_runs() {
        expect![[r"
            mitax: 4.00 s of CPU time in 2 of 3 runs. Tax: 4.2% (3.0 to 5.5), priced part only
              kpti          3.7% (2.5 to 5.0)
              buffer_clear  0.50% (0.25 to 0.75)
            By syscall: write 75%, read 25%
            By process: redis-server (70) 75%, <script>alert(1);\u{1b} (71) 25%
            Mean of 2 runs, with its 95% interval:
              wall time  9.00 s   ± 0 s
              CPU time   2.00 s   ± 12.7 s
              tax        85.0 ms  ± 864 ms
            What the figures rest on:
              kpti          Measured here: an empty syscall (250 ns) and a page fault, here and in the reference.
                            Assumed: that other calls lose as much or a little more, as published on/off pairs do.
              buffer_clear  Measured here: the kernel's instructions, run in user space (20.0 ns).
                            Assumed: the bounds of the older mitax that wrote this file.
            Unpriced: kpti, buffer_clear, ssbd
            This is a virtual machine: what its host pays for it is invisible here.
        "]]
        .assert_eq(&text(&[(1.0, Some(1e5)), (3.0, Some(9e5))], 3));
    }

    #[test]
    fn a_tax_that_was_not_measured_is_unknown_rather_than_zero() {
        let text = text(&[(1.0, None)], 1);
        assert!(text.starts_with("mitax: 1.00 s of CPU time. Tax: unknown\n"));
    }

    #[test]
    fn without_cpu_time_the_tax_is_a_duration() {
        let text = text(&[(0.0, Some(10.0))], 1);
        assert!(text.contains("Tax: 1.70 us (1.19 us to 2.21 us)"), "{text}");
    }
}
