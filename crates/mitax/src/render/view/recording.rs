//! A recording as people read it: its successful runs together.

use mitax_model::analysis::advice::Advice;
use mitax_model::stats::Mean;
use mitax_model::tax::{Bill, RecordedRun, RecordedService, Recording};

use super::amounts::{self, BoundsStyle};
use super::options::{self, Offer};
use super::plots::Palette;
use super::{activity, basis, tables, words};
use crate::render::document::{Axis, Cell, Document, Fold, Headline, Section};
use crate::render::figures::duration;
use crate::render::prose::list;

/// A report gives the events of this many services, which are those that pay most.
const MAX_DETAILED_SERVICES: usize = 10;

fn headline(recording: &Recording, bill: &Bill) -> Headline {
    let mut subject = recording.subject();
    if has_failed(recording) {
        subject += ", which failed";
    }
    // A command can be too brief to be charged any CPU time, and then there is no share to give.
    match bill.tax_seconds.filter(|_| bill.share().is_none()) {
        Some(tax) => Headline::new(
            "CPU mitigations cost ",
            BoundsStyle::suiting([tax]).time(tax),
            format!(" in {subject}."),
        ),
        None => words::headline(bill, &format!("the CPU time of {subject}")),
    }
}

/// Returns what `mitax record` prints.
pub fn document(recording: &Recording) -> Document {
    let palette = Palette::new([&recording.bill()]);
    with_tables(recording, &recording.services(), &palette)
}

/// Adds what a report has room for.
pub fn in_full(name: &str, recording: &Recording, palette: &Palette) -> Document {
    let services = recording.services();
    let mut document = with_tables(recording, &services, palette);
    document.subjects = vec![(name.to_owned(), words::facts(&recording.host))];
    let runs = recording.averaged_runs().into_iter();
    let runs: Vec<_> = runs.map(|run| run.bill.clone()).collect();
    if runs.len() > 1 {
        let plot = palette.plot(&runs, Axis::numbering(runs.len()));
        let plot = plot.titled("Run by run", "the tax as a share of CPU time");
        document.sections.insert(0, plot);
    }
    for service in services.iter().take(MAX_DETAILED_SERVICES) {
        let [events, ..] = activity::sections(&service.activity, &service.bill);
        let name = words::service_name(&service.name);
        let events = events.titled(name, "its syscalls, switches and flushes");
        document.sections.push(events.folded(Fold::Closed));
    }
    let advice = Advice::on_workload(&recording.into());
    let offers = advice.iter().map(|it| Offer::new(it, 1.0));
    (document.sections).extend(options::sections(offers, "this work's"));
    document
}

fn with_tables(recording: &Recording, services: &[RecordedService], palette: &Palette) -> Document {
    let (runs, bill) = (recording.averaged_runs(), recording.bill());
    let [cpu, wall] = [bill.cpu_seconds.0, bill.wall_seconds.0].map(duration);
    let run = match runs.len() {
        1 => "Its one run".to_owned(),
        count => format!("The mean of {count} runs"),
    };
    let tax = amounts::known(bill.share()).and(bill.tax_seconds);
    let tax = tax.map(|it| format!(", of which {} was tax", BoundsStyle::suiting([it]).time(it)));
    let times = format!(
        "{run} took {wall}, and used {cpu} of CPU time{}.",
        tax.unwrap_or_default()
    );

    let services = services.iter().map(|it| {
        let name = Cell::text(words::service_name(&it.name));
        (name, &it.bill, &it.why, &it.activity)
    });
    let mut sections = vec![tables::services(services, &bill)];
    sections.extend(activity::sections(&recording.activity(), &bill));
    sections.extend(tables::why(&recording.split().why()));
    sections.extend([
        tables::mechanisms(&bill, &recording.host, palette),
        means(&runs),
        basis::of_recording(recording),
    ]);
    let profile = &recording.profile;
    let notes = (failures(recording).into_iter())
        .chain(words::notes(
            &bill,
            &recording.host,
            &profile.prices.unit_costs,
        ))
        .chain(words::of_profile(&profile.notes));
    Document {
        headline: headline(recording, &bill),
        details: [times].into_iter().chain(opting_in(recording)).collect(),
        notes: notes.collect(),
        ..Document::from_sections(sections)
    }
}

/// Returns whether every run failed, so that the figures are of unfinished work.
pub fn has_failed(recording: &Recording) -> bool {
    recording.failed_runs() == recording.runs.len()
}

pub fn failures(recording: &Recording) -> Option<String> {
    let status = (recording.runs.iter().map(|run| run.exit_status)).find(|&it| it != 0)?;
    let (failed, all) = (recording.failed_runs(), recording.runs.len());
    let extent = if failed == all {
        "so these figures are of unfinished work".to_owned()
    } else {
        format!("in {failed} of {all} runs. Only the others count here")
    };
    Some(format!(
        "The command failed with status {status}, {extent}."
    ))
}

fn opting_in(recording: &Recording) -> Option<String> {
    let pairs = recording.interleaved.as_ref()?.plain_cpu_seconds.len();
    let names = list(recording.opted_in_to())?;
    Some(match recording.measured_cost() {
        None => format!("Too few pairs of runs finished to measure {names}."),
        share => format!(
            "Measured in {pairs} pairs of runs, opting in to {names} costs {} of this command's CPU time.",
            amounts::share(share)
        ),
    })
}

/// The interval is of the noise between runs. The tax's bounds have that of calibration too.
fn means(runs: &[&RecordedRun]) -> Section {
    let readings: [(_, fn(&RecordedRun) -> _); 3] = [
        ("Elapsed time", |run| Some(run.bill.wall_seconds.0)),
        ("CPU time", |run| Some(run.bill.cpu_seconds.0)),
        ("Tax", |run| Some(run.bill.tax_seconds?.value)),
    ];
    let rows = readings.into_iter().filter_map(|(label, read)| {
        let values: Vec<f64> = runs.iter().map(|run| read(run)).collect::<Option<_>>()?;
        let mean = Mean::of(&values)?;
        let margin = format!("± {}", duration(mean.margin()?));
        Some([
            Cell::text(label),
            Cell::number(duration(mean.value)),
            Cell::number(margin),
        ])
    });
    Section::table(["Of one run", "Mean", "95% interval"], rows).titled(
        format!("Mean of {} runs", runs.len()),
        "the interval has only the noise between them",
    )
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::example;

    fn text(runs: &[(f64, Option<f64>)]) -> String {
        document(&example::recording(runs)).text()
    }

    #[test]
    fn the_share_is_of_the_cpu_time_of_all_runs() {
        expect![[r"
            CPU mitigations cost 4.2% (3.0 to 5.5) of the CPU time of the whole host, priced part only.
            The mean of 2 runs took 9.00 s, and used 2.00 s of CPU time, of which 85 ms (60 to 110) was tax.
            Unpriced, so missing from the figure in whole or in part: kpti, buffer_clear, ssbd.

            Syscalls, switches and flushes (the rows overlap, so they do not add up)
            EVENT                     PER SECOND  CPU TIME OF ONE         OF WHICH TAX
            Syscalls                  56,000      1.39 µs (1.25 to 1.53)  170 ns (120 to 220)
            Context switches          unknown     4.6 µs (4.0 to 5.1)     unknown
            CPU buffer clears (VERW)  unknown     20 ns (10 to 30)        20 ns (10 to 30)

            What those times include
            Syscalls: Time on a CPU, with the entry and the exit and without any sleep.
            Context switches: From the switch to the return of the syscall that it wakes.
            CPU buffer clears (VERW): Timed in calibration. All of it is tax.

            Syscalls by class (CPU time of one, without sleep)
            CLASS                    PER SECOND  MEDIAN   99TH PERCENTILE  MEAN                    OF WHICH TAX
            io (read, write, fsync)  56,000      1.24 µs  8.19 µs          1.39 µs (1.25 to 1.53)  170 ns (120 to 220)

            Where it is paid
            SYSCALL OR OTHER WORK  SHARE OF THE TAX
            write()                75% (71 to 79)
            read()                 25% (21 to 29)

            Which processes pay
            PROCESS                           SHARE OF THE TAX
            redis-server (PID 70)             75% (71 to 79)
            <script>alert(1);\u{1b} (PID 71)  25% (21 to 29)

            What for (by mechanism)
            MECHANISM     SHARE OF CPU TIME     WHAT IT DOES                                          GUARDS AGAINST
            kpti          3.7% (2.5 to 5.0)     switches page tables on each kernel entry and return  meltdown
                          priced part only
            buffer_clear  0.50% (0.25 to 0.75)  clears CPU buffers (VERW) on leaving the kernel
                          priced part only

            Mean of 2 runs (the interval has only the noise between them)
            OF ONE RUN    MEAN     95% INTERVAL
            Elapsed time  9.00 s   ± 0 s
            CPU time      2.00 s   ± 12.7 s
            Tax           85.0 ms  ± 864 ms

            What the figures rest on
            MECHANISM     BASIS
            kpti          Measured here: an empty syscall (250 ns) and a page fault, here and in the reference.
                          Assumed: that other calls lose as much or a little more, as published on/off pairs do.
            buffer_clear  Measured here: the kernel's instructions, run in user space (20.0 ns).
                          Assumed: the bounds of the older mitax that wrote this file.
        "]]
        .assert_eq(&text(&[(1.0, Some(1e5)), (3.0, Some(9e5))]));
    }

    #[test]
    fn without_cpu_time_the_tax_is_a_duration() {
        let text = text(&[(0.0, Some(10.0))]);
        assert!(text.contains("cost 1.7 µs (1.2 to 2.2)"), "{text}");
    }
}
