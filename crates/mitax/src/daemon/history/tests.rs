use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::{MAX_ENTRIES, UpdateState};
use mitax_model::tax::snapshot::Snapshot;
use serde_json::json;
use tempfile::tempdir;

use super::*;
use crate::example;
use crate::storage::history::file;
use mitax_model::stored::{HistoryFile, ProfileFile};

const WALL: u64 = 1_700_000_000;

fn start_of(end: &Snapshot) -> Snapshot {
    Snapshot {
        host: end.host.clone(),
        ..Snapshot::default()
    }
}

fn state(status: HistoryStatus) -> UpdateState {
    status.update.unwrap().state
}

/// Runs a daemon for a minute. Returns the states that it served first and last.
fn boot(directory: &Path, end: &Snapshot) -> [UpdateState; 2] {
    let mut tracker = HistoryTracker::open(Some(directory)).unwrap();
    let start = Instant::now();
    let later = start + Duration::from_secs(60);
    let first = tracker.track_at(&start_of(end), start, WALL);
    let last = tracker.track_at(end, later, WALL + 60);
    tracker.close(end);
    [first, last].map(state)
}

fn saved_entries(directory: &Path) -> Vec<Entry> {
    file::read_all(directory).unwrap().entries
}

#[test]
fn a_regression_is_found_across_a_restart_and_served_from_the_next_ones_first_moment() {
    let directory = tempdir().unwrap();
    let boot = |end| boot(&directory.path().join("new/state"), &end);
    assert_eq!(boot(example::before_update()), [UpdateState::NoBaseline; 2]);
    assert_eq!(
        boot(example::snapshot()),
        [UpdateState::Measuring, UpdateState::Regressed]
    );
    assert_eq!(boot(example::snapshot()), [UpdateState::Regressed; 2]);
    assert_eq!(boot(example::before_update()), [UpdateState::RolledBack; 2]);
}

#[test]
fn a_running_daemon_notices_acceptance_which_does_not_outlast_a_return() {
    let directory = tempdir().unwrap();
    let (directory, expensive) = (directory.path(), example::snapshot());
    boot(directory, &example::before_update());
    boot(directory, &expensive);

    let mut tracker = HistoryTracker::open(Some(directory)).unwrap();
    assert_eq!(
        state(tracker.track(&start_of(&expensive))),
        UpdateState::Regressed
    );
    file::accept(directory, &expensive.host.fingerprint).unwrap();
    assert_eq!(
        state(tracker.track(&start_of(&expensive))),
        UpdateState::Accepted
    );
    tracker.close(&start_of(&expensive));

    assert_eq!(boot(directory, &expensive), [UpdateState::Accepted; 2]);
    assert_eq!(
        boot(directory, &example::before_update())[1],
        UpdateState::Improved
    );
    assert_eq!(boot(directory, &expensive), [UpdateState::Regressed; 2]);
}

#[test]
fn a_damaged_or_newer_file_is_kept_byte_for_byte() {
    let snapshot = example::snapshot();
    let good = serde_json::to_string(&HistoryFile::from(example::history().remove(1))).unwrap();
    let edited = |from: &str, to| good.replacen(from, to, 1).into_bytes();
    for (content, cause) in [
        (Vec::new(), "it is damaged"),
        (good.as_bytes()[..900].to_vec(), "it is damaged: EOF"),
        (vec![0; 4096], "it is damaged"),
        (vec![0xff; 10], "UTF-8"),
        (vec![b' '; 1024 * 1024 + 1], "limit of 1024 KiB"),
        (edited("\"history\"", "\"profile\""), "not a history"),
        (
            edited("\"busy_seconds\":", "\"busy_seconds\":-"),
            "cannot be",
        ),
        (edited("0123456789abcdef", "../../x"), "another entry"),
        (edited("\"format\":1", "\"format\":2"), "a newer mitax"),
    ] {
        let directory = tempdir().unwrap();
        let path = file::path_of(directory.path(), &snapshot.host.fingerprint);
        for number in 1..=2 {
            fs::write(&path, &content).unwrap();
            let found = file::read_all(directory.path()).unwrap().unread.remove(0);
            assert!(found.cause.contains(cause), "{}", found.cause);
            assert_eq!(
                boot(directory.path(), &snapshot)[1],
                UpdateState::NoBaseline
            );
            let aside = path.with_extension(format!("set-aside-{number}"));
            assert_eq!(fs::read(aside).unwrap(), content);
        }
        assert_eq!(saved_entries(directory.path()).len(), 1);
    }
}

#[test]
fn the_cap_removes_only_entries_that_were_read() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    let others = [
        file::path_of(directory, "newer"),
        directory.join("notes.json"),
    ];
    for other in &others {
        fs::write(other, r#"{"kind": "history", "format": 2}"#).unwrap();
    }
    let mut snapshot = example::snapshot();
    for number in 0..MAX_ENTRIES + 2 {
        snapshot.host.fingerprint = number.to_string();
        boot(directory, &snapshot);
    }
    assert_eq!(saved_entries(directory)[0].host.fingerprint, "2");
    // The key is there too.
    assert_eq!(fs::read_dir(directory).unwrap().count(), MAX_ENTRIES + 3);
    assert!(others.iter().all(|other| other.exists()));
}

#[test]
fn without_a_directory_a_change_at_run_time_is_still_caught() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut tracker = HistoryTracker::open(Some(&file.path().join("state"))).unwrap();
    let (cheap, expensive) = (example::before_update(), example::snapshot());
    let mut now = Instant::now();
    let seen = [start_of(&cheap), cheap, start_of(&expensive), expensive].map(|snapshot| {
        now += Duration::from_secs(60);
        tracker.track_at(&snapshot, now, WALL)
    });
    let [.., last] = seen;
    assert!(!last.is_saved);
    assert_eq!(state(last), UpdateState::Regressed);
}

#[test]
fn baskets_are_wanted_at_once_after_an_update_and_otherwise_once_the_host_has_settled() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut tracker = HistoryTracker::open(Some(&file.path().join("state"))).unwrap();
    let mut now = Instant::now();
    let mut wants_more = |end: &Snapshot, seconds, baskets: u32, is_updated| {
        let mut end = end.clone();
        example::basket::add_calls(&mut end, is_updated);
        tracker.track_at(&start_of(&end), now, WALL);
        now += Duration::from_secs(seconds);
        for round in 0..baskets {
            end.basket = Some(example::basket::timed(is_updated, round));
            tracker.track_at(&end, now, WALL);
        }
        tracker.request().needs_baskets
    };
    let (old, new) = (example::before_update(), example::snapshot());
    assert!(!wants_more(&old, 60, 1, false));
    assert!(wants_more(&old, 600, 2, false));
    assert!(wants_more(&new, 60, 7, true));
    assert!(!wants_more(&new, 60, 8, true));
}

const KEY: &str = "boot-flags.key";

/// Returns how many entries there are after a boot with these flags.
fn boot_with(directory: &Path, flags: &str) -> usize {
    let mut snapshot = example::snapshot();
    snapshot.host.boot_flags = Some(flags.split(' ').collect());
    boot(directory, &snapshot);
    saved_entries(directory).len()
}

/// Returns the names and the contents of the files that other users can read.
fn public_text(directory: &Path) -> String {
    let paths = fs::read_dir(directory)
        .unwrap()
        .map(|it| it.unwrap().path());
    paths
        .filter(|path| path.metadata().unwrap().permissions().mode() & 0o077 != 0)
        .map(|path| path.display().to_string() + &fs::read_to_string(&path).unwrap())
        .collect()
}

#[test]
fn a_change_in_a_hidden_option_starts_a_comparison_and_no_value_is_stored() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    for (flags, entries) in [
        ("enrol=hunter1 vpn_token=hunter2", 1),
        ("enrol=hunter1 vpn_token=hunter2", 1),
        ("enrol=hunter3 vpn_token=hunter2", 2),
        ("enrol=hunter3 vpn_token=hunter4", 3),
        ("enrol=hunter1 vpn_token=hunter2", 3),
    ] {
        assert_eq!(boot_with(directory, flags), entries, "{flags}");
    }
    let public = public_text(directory);
    assert!(public.contains("enrol=[hidden]"), "{public}");
    assert!(!public.contains("hunter") && !public.contains(KEY));
}

#[test]
fn two_hosts_store_unrelated_digests_of_the_same_options() {
    let digests = [(); 2].map(|()| {
        let directory = tempdir().unwrap();
        boot_with(directory.path(), "enrol=hunter1");
        let entry = saved_entries(directory.path()).remove(0);
        let stored = json!(HistoryFile::from(entry));
        ["listed", "credentials"].map(|it| stored["boot_flag_digests"][it]["digest"].clone())
    });
    assert_ne!(digests[0], digests[1]);
}

#[test]
fn a_key_that_is_lost_damaged_or_another_hosts_starts_no_false_update() {
    for replacement in [None, Some(&[7; 3][..]), Some(&[7; 32])] {
        let directory = tempdir().unwrap();
        let directory = directory.path();
        boot_with(directory, "enrol=hunter1");
        fs::remove_file(directory.join(KEY)).unwrap();
        if let Some(bytes) = replacement {
            fs::write(directory.join(KEY), bytes).unwrap();
        }
        assert_eq!(boot_with(directory, "enrol=hunter1"), 1);
        assert_eq!(boot_with(directory, "enrol=hunter2"), 2);
        assert!(!public_text(directory).contains(KEY));
    }
}

#[test]
fn an_older_releases_files_are_saved_again_without_secrets_and_with_no_false_update() {
    let directory = tempdir().unwrap();
    let directory = directory.path();
    let write = |name: &str, mut stored: serde_json::Value, flag: &str| {
        stored["host"]["boot_flags"] = json!([flag, "ro"]);
        fs::write(directory.join(name), stored.to_string()).unwrap();
    };
    let first = example::history().remove(1);
    let mut second = first.clone();
    (second.id, second.sequence) = (format!("{}-2", first.id), 2);
    second.baseline = Some(first.id.clone());
    for (entry, flag) in [(&first, "enrol=hunter1"), (&second, "enrol=hunter2")] {
        let name = format!("history-{}.json", entry.id);
        write(&name, json!(HistoryFile::from(entry.clone())), flag);
    }
    let profile = json!(ProfileFile::from(example::profile()));
    write("reference-0123.json", profile, "enrol=hunter1");
    for damaged in ["history-a.json", "history-b.set-aside-1", "history.draft"] {
        fs::write(directory.join(damaged), r#"["enrol=hunter1"#).unwrap();
    }

    // That release stored nothing of an option with "token" in its name.
    assert_eq!(boot_with(directory, "enrol=hunter2 ro vpn_token=a"), 2);
    assert!(!public_text(directory).contains("hunter"));
    let reference = fs::read_to_string(directory.join("reference-0123.json")).unwrap();
    assert!(reference.contains("enrol=[hidden]"), "{reference}");
    let entries = saved_entries(directory);
    assert_eq!(entries[1].id, second.id);
    let told = describe(&Update::latest(&entries).unwrap());
    assert!(told.contains("a hidden boot flag changed"), "{told}");

    assert_eq!(boot_with(directory, "enrol=hunter1 ro vpn_token=a"), 2);
    assert_eq!(saved_entries(directory)[1].id, first.id);
}

#[test]
fn the_time_between_the_last_interval_and_a_stop_is_not_counted_as_idle() {
    let (directory, end) = (tempdir().unwrap(), example::snapshot());
    let mut tracker = HistoryTracker::open(Some(directory.path())).unwrap();
    let start = Instant::now();
    tracker.track_at(&start_of(&end), start, WALL);
    tracker.track_at(&end, start + Duration::from_secs(10), WALL);
    tracker.close(&end);
    let entry = saved_entries(directory.path()).remove(0);
    assert_eq!(entry.bill().wall_seconds, Seconds(10.0));
}
