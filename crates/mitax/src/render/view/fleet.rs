//! A fleet's tax over a span of time, in CPUs and in money.

use std::time::SystemTime;

use mitax_model::analysis::advice::RemedyKind;
use mitax_model::analysis::fleet::{Fleet, Total};
use mitax_model::analysis::prediction::HOURS_IN_A_MONTH;
use mitax_model::stats::{Count, Estimate, Ratio, Seconds, Signed};

use super::amounts::{self, BoundsStyle, MONTHS_IN_A_YEAR, UNKNOWN, figures, money};
use super::options::{self, Offer};
use super::words::{self, counted};
use crate::render::document::{Cell, Colour, Document, Headline, Section};
use crate::render::figures::{figure, moment};
use crate::render::prose::list;

const MAX_ROWS: usize = 15;
const MAX_OPTIONS_OF_A_KIND: usize = 3;

pub struct FleetReport {
    pub fleet: Fleet,
    pub asked: Seconds,
    /// There is data for this part of the time that was asked for.
    pub covered: Seconds,
    /// The data ends at this time.
    pub until: SystemTime,
    /// Each price is for one CPU for an hour, and comes with the kind of host that it is for, if any.
    pub prices: Vec<(f64, String)>,
}

impl FleetReport {
    pub fn document(&self) -> Document {
        let Fleet { whole, .. } = &self.fleet;
        if whole.hosts == 0 {
            let reason = ": no host has a price for them.";
            return Document {
                headline: Headline::new(
                    "What CPU mitigations cost this fleet is ",
                    UNKNOWN,
                    reason,
                ),
                ..Document::default()
            };
        }
        let kinds = self.fleet.kinds.iter().map(|((cpu, mode, pool), total)| {
            let pool = pool.iter().map(|it| format!("pool {it}"));
            let remarks = pool.chain([mode.replace('+', " + ")]);
            (Cell::text(cpu).remarks(remarks), total)
        });
        let mechanisms = (self.fleet.mechanisms.iter())
            .map(|(name, total)| (Cell::text(name).remarks([name.row().summary]), total));
        let services = (self.fleet.services.iter())
            .map(|(name, total)| (Cell::text(words::service_name(name)), total));
        let [safe, less_protection] = options::sections(self.offers(), "those hosts'");
        let in_share = format!(
            "That is {} of the {} CPUs that {} kept busy, on average over the {} up to {}.",
            amounts::share(share(whole)),
            figure(whole.cpu_seconds / self.covered),
            counted(whole.hosts, "host"),
            words::span(self.covered),
            moment(self.until)
        );
        let cost = amounts::cpus(Some(self.cpus(whole)));
        Document {
            headline: Headline::new("CPU mitigations cost this fleet ", cost, " CPUs."),
            details: [in_share].into_iter().chain(self.in_money()).collect(),
            notes: self.notes(),
            ..Document::from_sections([
                self.table("Kind of host", kinds.collect()),
                self.table("Mechanism", mechanisms.collect()),
                self.table("Service", services.collect()),
                safe,
                less_protection,
            ])
        }
    }

    fn cpus(&self, total: &Total) -> Estimate<Signed<Count>> {
        (total.seconds * self.covered.0.recip()).retyped()
    }

    fn monthly(&self, total: &Total) -> Option<Estimate<Signed<Count>>> {
        Some(total.money? * (HOURS_IN_A_MONTH * 3600.0 / self.covered.0))
    }

    fn in_money(&self) -> Option<String> {
        let monthly = self.monthly(&self.fleet.whole)?;
        let prices = self.prices.iter().map(|(amount, kind)| match &kind[..] {
            "" => amount.to_string(),
            _ => format!("{amount} on {kind}"),
        });
        let [month, year] =
            [1.0, MONTHS_IN_A_YEAR].map(|it| money(monthly * it, BoundsStyle::suiting([monthly])));
        let prices = list(prices)?;
        Some(format!(
            "At that rate it costs {month} a month, or {year} a year, where one CPU for an hour costs {prices}."
        ))
    }

    fn notes(&self) -> Vec<String> {
        let Self { fleet, .. } = self;
        let [covered, asked] = [self.covered, self.asked].map(words::span);
        let without_price = fleet.whole.money.map_or(0, |_| fleet.hosts_with_no_price);
        let of_hosts = [
            (
                fleet.hosts_with_unknown_tax,
                "That leaves out {} whose tax is unknown.",
            ),
            (without_price, "The money leaves out {} with no price."),
            (
                fleet.hosts_measured_in_part,
                "There is data on {} for only a part of that time, and a host counts only while it is measured.",
            ),
            (
                fleet.hosts_with_unknown_architecture,
                "The boot options leave out {} whose architecture is unknown: upgrade mitax there.",
            ),
            (
                fleet.hosts_that_changed_mode,
                "The mode of {} changed in that time. Each counts as of its last kind, and its options' savings are of the whole span.",
            ),
        ];
        let of_hosts = (of_hosts.into_iter().filter(|(count, _)| *count > 0))
            .map(|(count, note)| note.replace("{}", &counted(count, "host")));
        let short = (self.covered < self.asked * 0.95 && covered != asked).then(|| {
            format!("Prometheus has data for only {covered} of the {asked} that were asked for.")
        });
        (short.into_iter().chain(of_hosts))
            .chain(words::unpriced(&fleet.unpriced))
            .collect()
    }

    fn table(&self, subject: &str, mut rows: Vec<(Cell, &Total)>) -> Section {
        rows.retain(|(_, it)| it.seconds.upper > 0.0);
        rows.sort_by(|a, b| b.1.seconds.value.total_cmp(&a.1.seconds.value));
        let subtitle = match rows.len() {
            ..=MAX_ROWS => "on average".to_owned(),
            all => format!("the {MAX_ROWS} most expensive of {all}"),
        };
        let style = BoundsStyle::suiting([self.fleet.whole.seconds]);
        let if_no_price = self.fleet.whole.money.map_or("", |_| "no price");
        let rows = rows.into_iter().take(MAX_ROWS).map(|(name, total)| {
            let (cpus, monthly) = (self.cpus(total), self.monthly(total));
            [
                name,
                Cell::number(total.hosts),
                Cell::number(style.cpus(Some(cpus))).bar(Some(figures(cpus)), Colour::Accent),
                Cell::number(style.share(share(total))),
                Cell::number(monthly.map_or(if_no_price.to_owned(), |it| money(it, style))),
            ]
        });
        let columns = [
            subject,
            "Hosts",
            "Tax in CPUs",
            "Share of CPU time",
            "Cost a month",
        ];
        Section::table(columns, rows).titled(format!("By {}", subject.to_lowercase()), subtitle)
    }

    fn offers(&self) -> impl Iterator<Item = Offer<'_>> {
        let mut all: Vec<_> = self.fleet.remedies.values().collect();
        all.sort_by(|a, b| b.1.seconds.value.total_cmp(&a.1.seconds.value));
        let largest = [RemedyKind::SameProtection, RemedyKind::LessProtection].map(|kind| {
            let alike = all.clone().into_iter().filter(move |it| it.0.kind == kind);
            alike.take(MAX_OPTIONS_OF_A_KIND)
        });
        largest.into_iter().flatten().map(|(remedy, total)| {
            let hosts = format!("It applies to {}.", counted(total.hosts, "host"));
            Offer {
                remedy,
                share: share(total),
                cpus: Some(self.cpus(total)),
                tax_share: None,
                monthly_money: self.monthly(total),
                remarks: [hosts].into_iter().chain(options::how(remedy)).collect(),
            }
        })
    }
}

fn share(total: &Total) -> Option<Estimate<Signed<Ratio>>> {
    (total.seconds).over(Estimate::<Seconds>::from(total.cpu_seconds))
}
