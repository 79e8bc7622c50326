//! The kernels and modes that a host has run, and what each cost.

use std::time::{Duration, SystemTime};

use mitax_model::analysis::advice::Advice;
use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::{Update, UpdateState};
use mitax_model::cost::Workload;
use mitax_model::stats::Seconds;
use mitax_model::stored::PeriodFields;
use serde_json::{Value, json};

use super::amounts::BoundsStyle;
use super::options::{self, Offer};
use super::plots::Palette;
use super::{UpdateVerdict, activity, page, rises, tables, words};
use crate::render::document::{Axis, Cell, Document, Section};
use crate::render::figures::moment;

const AFTER_NO_MITIGATIONS: &str = "The boot before it had mitigations=off, which is a baseline only \
    once accepted. `mitax compare` compares the two.";
/// This is the end of the year 9999, past which a date has no RFC 3339 form.
const LAST_DATE: u64 = 253_402_300_799;

pub fn json(entries: &[Entry]) -> Value {
    let listed = |entry: &Entry| {
        json!({
            "id": entry.id,
            "host": entry.host,
            "boots": entry.boots,
            "started_at": entry.started_at,
            "seen_at": entry.seen_at,
            "measured_seconds": entry.measured_seconds,
            "calibrations": entry.calibrations.len(),
            "tax_ratio": entry.bill().share(),
            "unpriced": entry.unpriced,
            "recent": PeriodFields::from(entry.total()),
            "update": Update::of(entry, entries),
        })
    };
    json!({
        "entries": entries.iter().map(listed).collect::<Vec<_>>(),
        "update": Update::latest(entries),
    })
}

/// Returns what `mitax history` prints. `current` is the last of `entries`.
pub fn document(entries: &[Entry], current: &Entry) -> Document {
    let (bill, update) = (current.bill(), Update::of(current, entries));
    let prices = current
        .calibrations
        .last()
        .map(|it| &it.prices.unit_costs[..]);
    let (span, end) = (words::span(bill.wall_seconds), date(current.seen_at));
    let when = format!("over the {span} up to {end}");
    let mut sections = vec![boots(entries)];
    sections.extend(rises::of_update(&update));
    Document {
        headline: words::headline(&bill, "this host's busy CPU time"),
        details: Vec::from_iter(words::in_cpus(&bill, &when)),
        callouts: vec![UpdateVerdict::on(&update).callout()],
        notes: words::notes(&bill, &current.host, prices.unwrap_or_default()),
        ..Document::from_sections(sections)
    }
}

/// Adds what a report has room for. A history that may be another host's has no `hostname`.
pub fn in_full(entries: &[Entry], current: &Entry, hostname: Option<String>) -> Document {
    let mut document = document(entries, current);
    let name = hostname.unwrap_or("A saved history".to_owned());
    document.subjects = vec![(name, words::facts(&current.host))];
    let workload = Workload::from(current);
    let (bill, advice) = (&workload.work.bill, Advice::on_workload(&workload));
    let offers: Vec<_> = advice.iter().map(|it| Offer::new(it, 1.0)).collect();
    (document.callouts).push(options::next_step(&offers, page::HOSTS));

    let bills: Vec<_> = entries.iter().map(Entry::bill).collect();
    let palette = Palette::new(&bills);
    let ids = entries.iter().map(|it| it.id.chars().take(6).collect());
    let periods: Vec<_> = current
        .periods
        .iter()
        .map(|it| current.bill_of(it))
        .collect();
    let ends = periods.iter().scan(Seconds::ZERO, |elapsed, period| {
        *elapsed += period.wall_seconds;
        Some(words::span(*elapsed))
    });
    (document.sections).extend(activity::sections(&current.activity(&workload), bill));
    let basis = "the tax as a share of busy CPU time";
    document.sections.extend([
        (palette.plot(&bills, Axis::Labels(ids.collect()))).titled("By fingerprint", basis),
        (palette.plot(&periods, Axis::Labels(ends.collect())))
            .titled("The latest, over time", basis),
        tables::mechanisms(bill, &current.host, &palette),
    ]);
    (document.sections).extend(options::sections(offers, page::HOSTS));
    (document.sections).push(tables::vulnerabilities(&current.host.mitigations));
    document
}

fn boots(entries: &[Entry]) -> Section {
    let style = BoundsStyle::suiting(entries.iter().filter_map(|it| it.bill().share()));
    let rows = entries.iter().enumerate().map(|(index, entry)| {
        let (host, bill) = (&entry.host, entry.bill());
        let verdict = UpdateVerdict::on(&Update::of(entry, entries));
        let reason = match verdict.state {
            UpdateState::NoBaseline => (entries[..index].last())
                .and_then(|it| it.host.booted_unmitigated.then_some(AFTER_NO_MITIGATIONS)),
            _ => verdict
                .summary
                .as_deref()
                .filter(|_| index + 1 < entries.len()),
        };
        let microcode = host.microcode.iter().map(|it| format!("microcode {it}"));
        let (word, colour) = verdict.word();
        let since = date(entry.started_at);
        [
            Cell::text(&entry.id).remarks(reason),
            Cell::list(since.splitn(2, ' ')),
            Cell::number(words::span(entry.measured_seconds))
                .and([words::counted(entry.boots as usize, "boot")]),
            Cell::text(&host.kernel).and(microcode),
            Cell::list(host.mitigations.mode.split('+')),
            Cell::number(style.share(bill.share())).and(words::priced_part(&bill)),
            Cell::tag(word, colour),
        ]
    });
    let columns = [
        "Fingerprint",
        "Since",
        "Measured",
        "Kernel",
        "Mode",
        "Tax",
        "Update",
    ];
    Section::table(columns, rows)
        .titled("Kernels and modes", "oldest first, each under its own load")
}

fn date(unix_seconds: u64) -> String {
    moment(SystemTime::UNIX_EPOCH + Duration::from_secs(unix_seconds.min(LAST_DATE)))
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::example;

    #[test]
    fn the_listing_tells_the_story_and_names_stay_text() {
        let mut entries = example::history();
        let text = |entries: &[Entry]| document(entries, &entries[1]).text();
        expect![[r"
            CPU mitigations cost 4.0% (3.0 to 6.0) of this host's busy CPU time, priced part only.
            That tax is 0.13 (0.10 to 0.20) of the 3.33 CPUs that were busy over the 5 min up to 2023-11-14 22:28:20 UTC.
            Last system update, slower: Since 6.12.3-amd64, this host is slower: the same work takes +7.6% (+6.6 to +8.8) CPU time, or +0.252 CPUs.
            Unpriced, so missing from the figure in whole or in part: ssbd.

            Kernels and modes (oldest first, each under its own load)
            FINGERPRINT       SINCE         MEASURED  KERNEL               MODE          TAX                UPDATE
            fedcba9876543210  2023-11-14    5 min     6.1.9-amd64          buffer_clear  1.0% (0.8 to 1.5)  no baseline
                              22:13:20 UTC  1 boot    microcode 0x2007006                priced part only
            0123456789abcdef  2023-11-14    5 min     6.12.3-amd64         buffer_clear  4.0% (3.0 to 6.0)  slower
                              22:23:20 UTC  1 boot    microcode 0x2007006  kpti          priced part only

            What the last update changed (the load from before it, priced on both boots)
            CAUSE         EXTRA CPU TIME        MEANING
            kpti          +3.1% (+1.4 to +4.7)  switches page tables on each kernel entry and return
            other causes  +4.5% (+2.6 to +6.5)  what no priced mitigation accounts for
            in all        +7.6% (+6.6 to +8.8)  slower
            Since 6.12.3-amd64, this host is slower: the same work takes +7.6% (+6.6 to +8.8) CPU time, or +0.252 CPUs. Priced mitigations, mostly kpti, account for +3.1%, and other causes for +4.5%. It shows most in unix_socket +67%, null_syscall +150%, file_read +25%. The cost falls most on /system.slice/redis.service +12.0%. kpti turned on. The change closed CVE-2017-5754.

            The change by service
            SERVICE                      EXTRA CPU TIME FOR ITS WORK  VERDICT
            /system.slice/redis.service  +12.0% (+10.5 to +14.0)      slower
                live socket calls went from 500 ns to 750 ns, which fits the basket's +50%

            The change by operation (from calibration's own loops)
            OPERATION       EXTRA TIME
            unix_socket     +66.7% (+66.2 to +67.2)
            null_syscall    +150.0% (+149.5 to +150.5)
            file_read       +25.0% (+24.5 to +25.5)
            file_write      +25.0% (+24.5 to +25.5)
            device_read     +25.0% (+24.5 to +25.5)
            pipe            +25.0% (+24.5 to +25.5)
            stat            +25.0% (+24.5 to +25.5)
            open_close      +25.0% (+24.5 to +25.5)
            small_file      +25.0% (+24.5 to +25.5)
            tcp_loopback    +66.7% (+66.2 to +67.2)
            epoll           +25.0% (+24.5 to +25.5)
            poll            +25.0% (+24.5 to +25.5)
            futex           +25.0% (+24.5 to +25.5)
            signal          +25.0% (+24.5 to +25.5)
            map_unmap       +25.0% (+24.5 to +25.5)
            page_fault      +150.0% (+149.5 to +150.5)
            thread_switch   +25.0% (+24.5 to +25.5)
            process_switch  +25.0% (+24.5 to +25.5)
            fork            +25.0% (+24.5 to +25.5)
        "]].assert_eq(&text(&entries));

        entries[1].host.kernel = "6\u{1b}[2J".into();
        entries[1].started_at = u64::MAX;
        assert!(!text(&entries).contains('\u{1b}'));

        entries[0].host.booted_unmitigated = true;
        assert!(text(&entries).contains(AFTER_NO_MITIGATIONS));
    }
}
