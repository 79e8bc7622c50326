//! `mitax report --prometheus`: a report on every host that one Prometheus scrapes.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, ensure};
use mitax_model::analysis::fleet::{Fleet, Member};
use mitax_model::stats::Seconds;

use super::members;
use super::prometheus::Prometheus;
use super::timeline::whole_seconds;
use crate::commands::http::{Access, SecretParser, parse_url};
use crate::commands::predict::parse_amount;
use crate::render::document::Document;
use crate::render::view::fleet::FleetReport;

/// The timeout is just above Prometheus's own limit for a query.
const TIMEOUT: Duration = Duration::from_secs(130);

#[derive(clap::Args, Default)]
#[group(id = "fleet", requires = "prometheus", conflicts_with_all = ["files", "state_dir"])]
pub struct FleetArguments {
    /// Report on the fleet that this Prometheus scrapes, such as `http://127.0.0.1:9090`.
    #[arg(long, value_name = "URL", value_parser = SecretParser(parse_url))]
    pub prometheus: Option<String>,
    /// How far back to look, from a minute to a year [default: 7d].
    #[arg(long, value_name = "DURATION", value_parser = parse_span)]
    span: Option<Duration>,
    /// When the span ends, in UTC, such as "2026-03-01 00:00:00" [default: now].
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_rfc3339_weak)]
    until: Option<SystemTime>,
    /// What one CPU costs for an hour. With KIND=, only where that is the pool or a part of the CPU's
    /// name. Give one for each kind.
    #[arg(long = "price", value_name = "[KIND=]AMOUNT", value_parser = parse_price)]
    prices: Vec<Price>,
}

#[derive(Clone)]
struct Price {
    /// The pool or CPU name is in lower case, and is empty for any host.
    kind: String,
    amount: f64,
}

impl FleetArguments {
    pub fn report(&self, url: &str, access: &Access) -> anyhow::Result<Document> {
        let prometheus = Prometheus(access.to(url, TIMEOUT)?);
        let asked = self.span.unwrap_or(Duration::from_secs(7 * 86_400));
        let until = self.until.unwrap_or_else(SystemTime::now);
        let end = until.duration_since(UNIX_EPOCH)?.as_secs();
        let start = end
            .checked_sub(asked.as_secs())
            .context("the span starts before 1970")?;
        let (mut members, covered) = members::read(&prometheus, start..end)
            .with_context(|| format!("cannot read Prometheus at {url}"))?;
        for price in &self.prices {
            ensure!(
                members.iter().any(|it| price.fits(it)),
                "--price names {:?}, which is no host's pool and no part of its CPU's name",
                price.kind
            );
        }
        for member in &mut members {
            let fitting = self.prices.iter().filter(|it| it.fits(member));
            member.price = fitting
                .max_by_key(|it| (it.is_for_pool_of(member), it.kind.len()))
                .map(|it| it.amount);
        }
        let last = covered
            .iter()
            .last()
            .map_or(end, |it| whole_seconds(it.end).min(end));
        let report = FleetReport {
            fleet: Fleet::from_members(&members),
            prices: self
                .prices
                .iter()
                .map(|it| (it.amount, it.kind.clone()))
                .collect(),
            asked: asked.into(),
            covered: Seconds(covered.seconds()),
            until: UNIX_EPOCH + Duration::from_secs(last),
        };
        Ok(report.document())
    }
}

impl Price {
    fn fits(&self, member: &Member) -> bool {
        member.host.cpu_model.to_lowercase().contains(&self.kind) || self.is_for_pool_of(member)
    }

    fn is_for_pool_of(&self, member: &Member) -> bool {
        member
            .pool
            .as_ref()
            .is_some_and(|it| it.to_lowercase() == self.kind)
    }
}

fn parse_span(text: &str) -> anyhow::Result<Duration> {
    let span = humantime::parse_duration(text)?;
    ensure!(
        (60..=366 * 86_400).contains(&span.as_secs()),
        "expected a minute to a year"
    );
    Ok(span)
}

fn parse_price(text: &str) -> anyhow::Result<Price> {
    let (kind, amount) = text.rsplit_once('=').unwrap_or(("", text));
    Ok(Price {
        kind: kind.trim().to_lowercase(),
        amount: parse_amount(amount)?,
    })
}
