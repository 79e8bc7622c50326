//! Puts a fleet's hosts together from its scrape targets, so that each second of a host counts once.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::ensure;
use mitax_model::analysis::fleet::Member;
use mitax_model::stats::Seconds;

use super::facts;
use super::increases::{Contribution, Increases};
use super::prometheus::{Prometheus, label};
use super::targets::{self, Target};
use super::timeline::Periods;

/// A host is taken to go on at its mean rate through a restart of up to this many seconds.
const MAX_RESTART_SECONDS: f64 = 300.0;

/// The targets that scrape one host. There is at least one.
struct ScrapedHost<'a>(Vec<&'a Target>);

/// Returns the hosts, and the time in which any of them was measured. It needs no recording rule.
pub fn read(prometheus: &Prometheus, span: Range<u64>) -> anyhow::Result<(Vec<Member>, Periods)> {
    let span = targets::widened(prometheus, span)?;
    let instances = targets::instances(prometheus, &span)?;
    ensure!(
        !instances.is_empty(),
        "it has no series of mitax in that span"
    );
    let targets = targets::read(prometheus, &span, &instances)?;
    ensure!(
        targets.iter().any(|it| it.busy.steps().next().is_some()),
        "it has not scraped any host twice in that span: wait for a scrape, or give a longer --span"
    );
    let increases = Increases::read(prometheus, &span, &targets)?;
    let hosts = hosts(&targets);
    let latest: Vec<_> = hosts.iter().map(ScrapedHost::latest).collect();
    let mut members = facts::read(prometheus, &latest, span.end)?;

    let running: Vec<_> = hosts.iter().map(ScrapedHost::running).collect();
    let covered: Periods = running.iter().flat_map(Periods::iter).collect();
    for ((host, running), member) in hosts.iter().zip(running).zip(&mut members) {
        // Each host is scraped at its own moment, so being one scrape late is not joining late.
        let running = running.extended_to(&covered, 1.1 * host.scrape_interval());
        if running.seconds() > 0.0 {
            increases.charge(member, &host.contributions(running.seconds()));
        }
        member.bill.wall_seconds = Seconds(running.seconds());
        member.is_partial = covered.without(&running).seconds() > 0.0;
        let modes = host.0.iter().flat_map(|it| it.upper.keys());
        member.has_changed_mode = modes.collect::<BTreeSet<_>>().len() > 1;
    }
    // A host that exports no counter has an unknown tax.
    let counted: BTreeSet<_> = latest
        .iter()
        .map(|it| label(&it.labels, "instance"))
        .collect();
    let uncounted = instances.iter().filter(|it| !counted.contains(it.as_str()));
    members.extend(uncounted.map(|_| Member::default()));
    Ok((members, covered))
}

/// Groups targets into hosts. An instance is one host, unless one job has different counters under
/// that name, as when two clusters use the same addresses.
fn hosts(targets: &[Target]) -> Vec<ScrapedHost<'_>> {
    let mut by_instance = BTreeMap::<_, Vec<ScrapedHost>>::new();
    for target in targets {
        let differs = |other: &&Target| {
            label(&other.labels, "job") == label(&target.labels, "job")
                && other.busy.contradicts(&target.busy)
        };
        let hosts = by_instance
            .entry(label(&target.labels, "instance"))
            .or_default();
        match hosts.iter_mut().find(|host| !host.0.iter().any(differs)) {
            Some(host) => host.0.push(target),
            None => hosts.push(ScrapedHost(vec![target])),
        }
    }
    by_instance.into_values().flatten().collect()
}

impl<'a> ScrapedHost<'a> {
    fn latest(&self) -> &'a Target {
        let latest = self
            .0
            .iter()
            .max_by(|a, b| a.last_scrape().total_cmp(&b.last_scrape()));
        latest.expect("a host has a target")
    }

    fn scrape_interval(&self) -> f64 {
        let intervals = self.0.iter().map(|it| it.busy.scrape_interval());
        intervals.fold(0.0, f64::max)
    }

    /// Returns when the host was measured, with its restarts.
    fn running(&self) -> Periods {
        let measured: Vec<_> = self.0.iter().map(|it| it.measured()).collect();
        let restart = MAX_RESTART_SECONDS.max(2.5 * self.scrape_interval());
        let measured: Periods = measured.iter().flat_map(Periods::iter).collect();
        measured.without_gaps_up_to(restart)
    }

    /// Divides `seconds` among the targets. Where they overlap, the longest-lived one counts.
    fn contributions(&self, seconds: f64) -> Vec<Contribution<'a>> {
        let mut targets: Vec<_> = self.0.iter().map(|&it| (it, it.measured())).collect();
        targets.sort_by(|a, b| b.1.seconds().total_cmp(&a.1.seconds()));
        let mut taken = Periods::default();
        for (_, own) in &mut targets {
            *own = own.without(&taken);
            taken = taken.iter().chain(own.iter()).collect();
        }
        let scale = seconds / taken.seconds();
        let contribution = |(target, own): (&'a Target, Periods)| Contribution {
            target,
            busy: scale * target.busy.growth_in(&own),
            upper: scale
                * target
                    .upper
                    .values()
                    .map(|it| it.growth_in(&own))
                    .sum::<f64>(),
        };
        targets.into_iter().map(contribution).collect()
    }
}
