//! Turns the daemon's counters, which only grow, into what has happened lately.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use mitax_model::analysis::advice::{Advice, Case, Program};
use mitax_model::counting::Basket;
use mitax_model::mechanism::{Event, Events};
use mitax_model::stats::{Estimate, Seconds};
use mitax_model::tax::snapshot::{self, Snapshot};
use mitax_model::tax::{Activity, Bill, Split};

use super::timeline::Timeline;
use super::{FORMAT, KIND, Live, LiveService, UpdateVerdict, rises, words};
use crate::render::Published;

/// The live figures cover between one and two of these steps. A window that slid evenly would need
/// every service's counters for each of its steps.
const WINDOW_STEP: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Recent {
    start: Arc<Published>,
    next_start: Arc<Published>,
    latest: Arc<Published>,
    timeline: Timeline,
}

impl Recent {
    pub fn new(first: Published) -> Self {
        let latest = Arc::new(first);
        Self {
            start: latest.clone(),
            next_start: latest.clone(),
            latest,
            timeline: Timeline::default(),
        }
    }

    pub fn latest(&self) -> Arc<Published> {
        Arc::clone(&self.latest)
    }

    pub fn add(&mut self, published: Published) {
        let previous = std::mem::replace(&mut self.latest, Arc::new(published));
        let now = &self.latest;
        let point = between(&previous, now);
        let is_known = |bill: &Bill| bill.tax_seconds.is_some();
        // An average over known and unknown time would take the unknown part for zero.
        let is_mixed = previous.at > self.start.at
            && is_known(&between(&self.start, &previous)) != is_known(&point);
        if !now.snapshot.continues(&previous.snapshot) {
            (self.start, self.next_start) = (now.clone(), now.clone());
        } else if is_mixed {
            (self.start, self.next_start) = (previous.clone(), previous);
        } else if now.at >= self.next_start.at + WINDOW_STEP {
            self.start = std::mem::replace(&mut self.next_start, now.clone());
        }
        self.timeline.push(point);
    }

    pub fn live(&self) -> Live {
        let (old, new) = (&self.start.snapshot, &self.latest.snapshot);
        let recent = between(&self.start, &self.latest);
        let overhead =
            |snapshot: &Snapshot| snapshot.overhead_seconds.values().copied().sum::<Seconds>();
        let (services, programs) = self.services(&recent).into_iter().unzip();
        let in_kernel = |it: &Snapshot| it.totals.events.get(&Event::KernelSecond).copied();
        let options = Advice::on(&Case {
            host: &new.host,
            bill: &recent,
            kernel_seconds: in_kernel(new).map(|now| Seconds(now - in_kernel(old).unwrap_or(0.0))),
            prices: &new.calibration.prices,
            basket: new.basket.as_ref().map_or(&Basket::new(), |it| &it.rounds),
            programs,
        });
        Live {
            options,
            activity: new.activity_since(old, &recent),
            rises: (self.latest.update().into_iter().flat_map(rises::of_update)).collect(),
            kind: KIND.to_owned(),
            format: FORMAT,
            hostname: words::hostname(),
            host: new.host.clone(),
            services,
            timeline: self.timeline.points().to_vec(),
            overhead_seconds: overhead(new) - overhead(old),
            update: self.latest.update().map(UpdateVerdict::on),
            notes: words::notes_on_daemon(&recent, new),
            recent,
        }
    }

    /// Returns the host's and each service's, for a scrape, which needs nothing else of [`Live`].
    pub fn activities(&self) -> (Activity, BTreeMap<&String, Activity>) {
        let (recent, new) = (between(&self.start, &self.latest), &self.latest.snapshot);
        let services = self.growth(&recent);
        let services = services.map(|(name, both, bill)| (name, new.service_activity(both, &bill)));
        (
            new.activity_since(&self.start.snapshot, &recent),
            services.collect(),
        )
    }

    /// Returns each service's counters at the start and now, and its bill for that time.
    fn growth(
        &self,
        recent: &Bill,
    ) -> impl Iterator<Item = (&String, [&snapshot::Service; 2], Bill)> {
        static FRESH: LazyLock<snapshot::Service> = LazyLock::new(Default::default);
        let (old, new) = (&self.start.snapshot, &self.latest.snapshot);
        new.services.iter().map(|(name, later)| {
            let earlier = (old.services.get(name))
                .filter(|earlier| later.continues(earlier))
                .unwrap_or(&FRESH);
            let cpu_seconds = later.cpu_seconds - earlier.cpu_seconds;
            let taxes =
                [earlier, later].map(|service| recent.tax_seconds.and(service.tax.as_ref()));
            let mut bill = Bill::of_growth(recent.wall_seconds, cpu_seconds, taxes, &new.host);
            // Guests' exits go to their own services, and are not missing from the others.
            bill.unpriced.retain(|name| recent.unpriced.contains(name));
            (name, [earlier, later], bill)
        })
    }

    fn services(&self, recent: &Bill) -> Vec<(LiveService, Program)> {
        let new = &self.latest.snapshot;
        let service = |(name, [earlier, later], bill): (&String, [&snapshot::Service; 2], Bill)| {
            let exposed = later.exposed_seconds.iter().map(|(&mechanism, &seconds)| {
                let before = earlier.exposed_seconds.get(&mechanism);
                (mechanism, seconds - before.copied().unwrap_or_default())
            });
            let grown = later
                .events
                .iter()
                .map(|(event, now)| (event, Estimate::exact(now - earlier.events[event])));
            let counts: Events = grown.collect();
            let service = LiveService {
                name: name.clone(),
                identity: new.identities.get(name).cloned().unwrap_or_default(),
                activity: new.service_activity([earlier, later], &bill),
                bill,
                why: Split::new(&later.sites, &counts, &new.calibration.prices, &new.host).why(),
                exposed_seconds: exposed.filter(|&(_, seconds)| seconds.0 > 0.0).collect(),
            };
            (
                service,
                Program {
                    service: Some(name.clone()),
                    counts,
                },
            )
        };
        let paid = |service: &LiveService| service.bill.tax_seconds.map_or(0.0, |tax| tax.value);
        let mut services: Vec<_> = (self.growth(recent).map(service))
            .filter(|(service, _)| service.bill.cpu_seconds.0 > 0.0 || paid(service) > 0.0)
            .collect();
        services.sort_by(|(a, _), (b, _)| {
            let by_cpu = b.bill.cpu_seconds.0.total_cmp(&a.bill.cpu_seconds.0);
            paid(b).total_cmp(&paid(a)).then(by_cpu)
        });
        services
    }
}

fn between(earlier: &Published, later: &Published) -> Bill {
    let (old, new) = (&earlier.snapshot, &later.snapshot);
    let wall_seconds = Seconds::from(later.at - earlier.at);
    let busy = (new.busy_seconds.zip(old.busy_seconds)).filter(|_| new.continues(old));
    let cpu_seconds = busy.map_or(Seconds::ZERO, |(new, old)| new - old);
    let taxes = [old, new].map(|snapshot| busy.and(snapshot.totals.tax.as_ref()));
    Bill::of_growth(wall_seconds, cpu_seconds, taxes, &new.host)
}
