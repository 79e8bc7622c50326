use mitax_model::event::Event;
use mitax_model::host::Host;
use mitax_model::mechanism::Mechanism::{BufferClear, Eibrs, Kpti};
use mitax_model::mechanism::Policy::Always;
use mitax_model::profile::{Mismatch, Profile};
use mitax_model::recording::{RecordedTax, Recording};
use serde_json::{Value, json};

use crate::fixtures::{assert_close, counts, host, profile, recording, syscalls};

fn recorded(profile: &Profile) -> String {
    let mut events = syscalls(1000.0);
    events.extend(counts(&[
        (Event::PageFault, 50.0),
        (Event::AddressSpaceSwitch, 7.0),
    ]));
    serde_json::to_string(&recording(profile, &[events])).unwrap()
}

#[test]
fn a_recording_read_back_prices_to_the_same_tax() {
    let text = recorded(&profile(&[(BufferClear, Always), (Kpti, Always)]));
    let read: Recording = serde_json::from_str(&text).unwrap();
    let repriced = Profile::new(read.host, read.profile.measurements, None);
    let (stored, again) = (
        &read.runs[0].tax,
        RecordedTax::of(&read.runs[0].counts, &repriced),
    );
    assert!(stored.seconds > Some(0.0));
    assert_close(again.seconds.unwrap(), stored.seconds.unwrap());
    assert_close(again.upper_seconds.unwrap(), stored.upper_seconds.unwrap());
}

#[test]
fn a_recording_has_the_fields_that_scripts_read() {
    let text = recorded(&profile(&[(BufferClear, Always), (Kpti, Always)]));
    let file: Value = serde_json::from_str(&text).unwrap();
    for (pointer, expected) in [
        ("/kind", json!("recording")),
        ("/format", json!(1)),
        ("/host/mode", json!("buffer_clear+kpti")),
        ("/profile/kind", json!("profile")),
        ("/runs/0/events/syscalls", json!(1000)),
        ("/runs/0/events/buffer_clears", json!(1050)),
        ("/runs/0/events/page_table_switches", json!(2 * 1050 + 7)),
        ("/runs/0/events/ibpb", json!(0)),
        ("/runs/0/events/context_switches", Value::Null),
        ("/runs/0/tax/mechanisms/0/name", json!("kpti")),
    ] {
        assert_eq!(file.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_tax_that_cannot_be_priced_is_stored_as_null() {
    let file: Value = serde_json::from_str(&recorded(&profile(&[(Eibrs, Always)]))).unwrap();
    assert_eq!(file.pointer("/runs/0/tax/seconds"), Some(&Value::Null));
    assert_eq!(file["runs"][0]["tax"]["unpriced"], json!(["eibrs"]));
}

#[test]
fn a_reference_must_come_from_an_unmitigated_boot() {
    let host = host(&[(Kpti, Always)]);
    assert_eq!(profile(&[]).check_as_reference(&host), Ok(()));
    // On arm64, KASLR keeps KPTI on in spite of `mitigations=off`.
    let mut still_on = profile(&[(Kpti, Always)]);
    still_on.host.booted_unmitigated = true;
    let mut no_flag = profile(&[]);
    no_flag.host.booted_unmitigated = false;
    for refused in [still_on, no_flag] {
        assert!(matches!(
            refused.check_as_reference(&host),
            Err(Mismatch::Mitigated(_))
        ));
    }
}

#[test]
fn a_profile_from_other_hardware_is_refused() {
    let changes: [fn(&mut Host); 3] = [
        |host| host.cpu_model = "another".into(),
        |host| host.cpu_id = "another".into(),
        |host| host.hypervisor = Some("kvm".into()),
    ];
    for change in changes {
        let (profile, mut host) = (profile(&[]), host(&[]));
        change(&mut host);
        for verdict in [
            profile.check_as_reference(&host),
            profile.check_as_own(&host),
        ] {
            assert!(matches!(verdict, Err(Mismatch::Hardware { .. })));
        }
    }
}

#[test]
fn a_profile_stands_in_for_calibration_only_under_its_own_mode() {
    let profile = profile(&[(Kpti, Always)]);
    assert_eq!(profile.check_as_own(&host(&[(Kpti, Always)])), Ok(()));
    let verdict = profile.check_as_own(&host(&[(BufferClear, Always)]));
    assert!(matches!(verdict, Err(Mismatch::Mode { .. })));
}
