//! What `mitax history` prints.

use std::time::{Duration, SystemTime};

use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::Update;
use mitax_model::stored::PeriodFields;
use serde_json::{Value, json};

use super::rises;
use crate::render::prose;
use crate::render::table::{self, cell};
use crate::render::view::{UpdateVerdict, describe, how_to_narrow, words};

/// The end of the year 9999, past which a date has no RFC 3339 form.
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

pub fn text(entries: &[Entry], directory: &str) -> String {
    let Some(update) = Update::latest(entries) else {
        return format!("No history in {directory} yet: `mitax run` keeps it.\n");
    };
    let header = [
        "FINGERPRINT",
        "SINCE (UTC)",
        "BOOTS",
        "MEASURED",
        "KERNEL",
        "MODE",
        "TAX",
        "UPDATE",
    ];
    let mut rows = vec![header.map(cell)];
    rows.extend(entries.iter().map(|entry| row(entry, entries)));
    let step = (entries.last()).and_then(|latest| {
        let prices = latest
            .calibrations
            .last()
            .map(|it| &it.prices.unit_costs[..]);
        how_to_narrow(&latest.bill(), &latest.host, prices.unwrap_or_default())
    });
    let mut sections = vec![table::render(&rows)];
    sections.extend(rises::tables(&update));
    sections.push(describe(&update) + "\n" + &prose::lines(step));
    sections.join("\n")
}

fn row(entry: &Entry, entries: &[Entry]) -> table::Row<8> {
    let host = &entry.host;
    let since = SystemTime::UNIX_EPOCH + Duration::from_secs(entry.started_at.min(LAST_DATE));
    let since = humantime::format_rfc3339_seconds(since).to_string();
    let microcode = (host.microcode.iter()).map(|revision| format!("microcode {revision}"));
    [
        cell(&entry.id),
        cell(since[.."YYYY-MM-DD hh:mm".len()].replace('T', " ")),
        cell(entry.boots),
        cell(words::span(entry.measured_seconds)),
        [host.kernel.clone()].into_iter().chain(microcode).collect(),
        (host.mitigations.mode.split('+').map(str::to_owned)).collect(),
        tax(entry),
        cell(UpdateVerdict::on(&Update::of(entry, entries)).word()),
    ]
}

fn tax(entry: &Entry) -> Vec<String> {
    let share = entry.bill().share();
    let mut lines = cell(words::share(share));
    if share.is_some() && !entry.unpriced.is_empty() {
        lines.push("priced part only".into());
    }
    lines
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::example;

    #[test]
    fn the_listing_tells_the_story_and_names_stay_text() {
        let mut entries = example::history();
        expect![[r#"
            FINGERPRINT       SINCE (UTC)       BOOTS  MEASURED  KERNEL               MODE          TAX                UPDATE
            fedcba9876543210  2023-11-14 22:13  1      5 min     6.1.9-amd64          buffer_clear  1.0% (0.8 to 1.5)  no_baseline
                                                                 microcode 0x2007006                priced part only
            0123456789abcdef  2023-11-14 22:23  1      5 min     6.12.3-amd64         buffer_clear  4.0% (3.0 to 6.0)  slower
                                                                 microcode 0x2007006  kpti          priced part only

            CAUSE   EXTRA CPU TIME FOR THE SAME WORK
            kpti    +3.1% (+1.4 to +4.7)              switches page tables on each kernel entry and return
            other   +4.5% (+2.6 to +6.5)              what no priced mitigation accounts for
            in all  +7.6% (+6.6 to +8.8)              slower

            SERVICE                      EXTRA CPU TIME FOR ITS WORK
            /system.slice/redis.service  +12.0% (+10.5 to +14.0)      slower
                                                                      live socket calls went from 500 ns to 750 ns, which fits the basket's +50%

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

            Since 6.12.3-amd64, this host is slower: the same work takes +7.6% (+6.6 to +8.8) CPU time, or +0.252 CPUs. Priced mitigations, mostly kpti, account for +3.1%, and other causes for +4.5%. It shows most in unix_socket +67%, null_syscall +150%, file_read +25%. The cost falls most on /system.slice/redis.service +12.0%. kpti turned on. The change closed CVE-2017-5754.
        "#]].assert_eq(&text(&entries, ""));

        entries[1].host.kernel = "6\u{1b}[2J".into();
        entries[1].started_at = u64::MAX;
        assert!(!text(&entries, "").contains('\u{1b}'));
    }
}
