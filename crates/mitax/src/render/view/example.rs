//! A made-up daemon for the tests of the views, whose counters grow at a steady rate.

use std::sync::Arc;
use std::time::Duration;

use mitax_model::counting::Latencies;
use mitax_model::stats::Seconds;
use mitax_model::tax::snapshot::{Service, Snapshot};

use super::{Live, Recent};
use crate::example::published;
use crate::render::Published;

/// This name would run a script, clear a terminal and reverse the text after it.
pub const HOSTILE: &str = "/<script>alert(1)</script>\x1b[2J\u{202e}";
pub const HOSTILE_AS_TEXT: &str = r"/<script>alert(1)</script>\u{1b}[2J\u{202e}";

/// Two CPUs are busy, and 4% of that is tax. Redis pays most, and `HOSTILE` the highest share.
pub fn snapshot_after(seconds: u32) -> Snapshot {
    let mut snapshot = crate::example::snapshot();
    // The example is of 100 busy seconds.
    let elapsed = f64::from(seconds) / 50.0;
    let part_of_tax = |part: f64| crate::example::tax(3.0 * part * elapsed, part * elapsed);
    let service = |cpu_seconds: f64, part| {
        let exposed = crate::example::service().exposed_seconds.into_iter();
        Service {
            latencies: crate::example::latencies().into(),
            cpu_seconds: Seconds(cpu_seconds * elapsed),
            tax: Some(part_of_tax(part)),
            exposed_seconds: exposed
                .map(|(name, seconds)| (name, Seconds(seconds.0 * cpu_seconds / 60.0 * elapsed)))
                .collect(),
            events: crate::example::service()
                .events
                .map(|_, it| it * part * elapsed),
            sites: crate::example::sites().into(),
        }
    };
    snapshot.busy_seconds = Some(Seconds(100.0 * elapsed));
    snapshot.totals.tax = (seconds > 0).then(|| part_of_tax(1.0));
    snapshot.services = [
        ("/system.slice/redis.service".into(), service(25.0, 0.625)),
        (HOSTILE.into(), service(6.25, 0.25)),
        ("/system.slice/batch.service".into(), service(68.75, 0.125)),
    ]
    .into();
    (snapshot.totals.events.values_mut()).for_each(|count| *count *= elapsed);
    if seconds == 0 {
        snapshot.totals.latencies = Latencies::default();
        (snapshot.services.values_mut()).for_each(|it| it.latencies = Arc::default());
    }
    for overhead in snapshot.overhead_seconds.values_mut() {
        overhead.0 *= elapsed;
    }
    snapshot
}

/// Returns the view after these snapshots, each with the second that it was taken at.
pub fn live_after(snapshots: impl IntoIterator<Item = (u32, Snapshot)>) -> Live {
    let first = published(snapshot_after(0));
    let start = first.at;
    let mut recent = Recent::new(first);
    for (seconds, snapshot) in snapshots {
        let at = start + Duration::from_secs(seconds.into());
        recent.add(Published {
            at,
            ..published(snapshot)
        });
    }
    Live {
        hostname: "db-1".into(),
        ..recent.live()
    }
}

pub fn live() -> Live {
    live_after([25, 50].map(|seconds| (seconds, snapshot_after(seconds))))
}
