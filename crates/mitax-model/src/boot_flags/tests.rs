use serde_json::json;
use strum::IntoEnumIterator;

use super::*;
use crate::mechanism::{Architecture, Defence};

fn booted(line: &str) -> BootFlags {
    line.split(' ').collect()
}

fn keyed(line: &str, key_id: u32) -> BootFlags {
    let mut flags = booted(line);
    flags.apply_key(|hash| KeyedDigest {
        key_id,
        digest: u16::from_le_bytes([hash[0], hash[1]]),
    });
    flags
}

#[test]
fn only_the_value_of_a_harmless_option_is_shown() {
    for (word, shown) in [
        ("mitigations=auto,nosmt", "mitigations=auto,nosmt"),
        ("crashkernel=1G-4G:192M", "crashkernel=1G-4G:192M"),
        ("nopti", "nopti"),
        ("enrol=hunter2", "enrol=[hidden]"),
        ("kvm.enrol=1234", "kvm.enrol=[hidden]"),
        ("pti=on enrol=hunter2", "pti=[hidden]"),
        ("pti=on,enrol=hunter2", "pti=[hidden]"),
        ("hunter2", "[hidden]"),
        ("hunter2==", "[hidden]"),
        ("hunter2!=x", "[hidden]"),
        ("=hunter2", "[hidden]"),
    ] {
        assert_eq!(*BootFlag::from(word.to_owned()), shown);
        assert_eq!(*BootFlag::from(shown.to_owned()), shown);
    }
}

#[test]
fn neither_the_order_nor_the_debug_form_tells_hidden_values_apart() {
    let [a, b] = ["apple enrol=1 ro", "enrol=2 ro wg.psk=3 zebra"].map(booted);
    assert_eq!(json!(a), json!(["enrol=[hidden]", "ro", "[hidden]"]));
    assert_eq!(format!("{a:?}"), format!("{b:?}"));
    assert_eq!(a.iter().collect::<Vec<_>>(), ["ro"]);
}

#[test]
fn every_option_that_mitax_advises_is_shown_and_no_harmless_one_is_taken_for_a_credential() {
    for defence in Defence::iter() {
        for architecture in [Architecture::X86_64, Architecture::Aarch64] {
            let off = defence.switch(architecture).off;
            assert_eq!(booted(off).iter().collect::<Vec<_>>(), [off]);
        }
    }
    assert_eq!(flag::harmless_names().find(|it| is_credential(it)), None);
}

#[test]
fn a_hidden_change_is_noticed_under_the_same_key_only() {
    let line = "enrol=a join_token=b word";
    for changed in [
        "enrol=x join_token=b word",
        "enrol=a join_token=x word",
        "enrol=a join_token=b other",
        "enrol=a word",
    ] {
        assert!(booted(line).differs_from(&booted(changed)), "{changed}");
        assert!(keyed(line, 1).differs_from(&keyed(changed, 1)), "{changed}");
        assert!(
            !keyed(line, 1).differs_from(&keyed(changed, 2)),
            "{changed}"
        );
    }
    assert!(!keyed(line, 1).differs_from(&keyed(line, 1)));
    assert!(keyed("enrol=a pti=on", 1).differs_from(&keyed("enrol=a pti=off", 2)));
}

#[test]
fn an_older_file_is_cleaned_and_still_matches_its_boot() {
    let stored: BootFlags = serde_json::from_value(json!(["enrol=a", "ro"])).unwrap();
    assert!(stored.was_stored_in_clear());
    assert!(!stored.differs_from(&booted("enrol=a join_token=b ro")));
    assert!(stored.differs_from(&booted("enrol=x join_token=b ro")));

    let saved_again: BootFlags = serde_json::from_value(json!(stored)).unwrap();
    assert_eq!(json!(saved_again), json!(["enrol=[hidden]", "ro"]));
    assert!(!saved_again.was_stored_in_clear());
    assert!(!saved_again.differs_from(&booted("enrol=a ro")));
}

#[test]
fn an_option_that_a_later_release_shows_is_no_change() {
    let now = keyed("pti=on ro", 1);
    let mut stored: BootFlags = serde_json::from_value(json!(["pti=[hidden]", "ro"])).unwrap();
    stored.restore_digests(now.stored_digests().unwrap());
    assert!(!stored.differs_from(&now));
}

#[test]
fn the_unkeyed_hash_is_fnv_1a_in_every_release() {
    let digest = Digest::unkeyed(&["foobar".to_owned()]);
    assert!(digest == Digest::Unkeyed(0x8594_4171_f739_67e8));
}
