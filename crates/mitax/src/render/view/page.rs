//! A host and each of its services just now, as the live page and `top` show them.

use super::options::{self, Offer};
use super::plots::Palette;
use super::{Live, LiveService, UpdateVerdict, activity, tables, words};
use crate::render::document::{Axis, Cell, Document, Fold, Headline, Section};
use crate::render::figures::{percent, rough};

/// This key of the page's query names a service.
pub const SERVICE: &str = "service";
/// This names the owner of the CPU time that the host's shares are of.
pub const HOSTS: &str = "this host's busy";
/// The first screen has room for this many services.
const FIRST_SERVICES: usize = 5;

/// Returns the first screen, whose first section lists the services.
pub fn summary(live: &Live) -> Document {
    let recent = &live.recent;
    let mut document = Document {
        headline: match recent.tax_seconds {
            _ if live.is_measuring() => measuring(),
            Some(_) if recent.cpu_seconds.0 == 0.0 => {
                Headline::new("This host is ", "idle", ", so there is no share to give.")
            }
            _ => words::headline(recent, "this host's busy CPU time"),
        },
        ..about(live)
    };
    let own = rough(100.0 * (live.overhead_seconds / recent.wall_seconds));
    let in_cpus = words::in_cpus(recent, &lately(live));
    (document.details)
        .extend(in_cpus.map(|it| format!("{it} mitax itself took {own}% of one CPU.")));
    (document.callouts).extend(live.update.iter().map(UpdateVerdict::callout));
    let mut next_step = options::next_step(&offers(live), HOSTS);
    if live.is_measuring() {
        "Wait for the first figure.".clone_into(&mut next_step.text);
    }
    document.callouts.push(next_step);
    let services = live.services.iter().map(|service| {
        let mut query = form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
        let name = Cell {
            link: Some(query.append_pair(SERVICE, &service.name).finish()),
            ..Cell::text(service.title())
        };
        (name, &service.bill, &service.why, &service.activity)
    });
    let note = "The tax is the CPU time that the same work would not need with mitigations off, with its bounds. \
        A wake-up is a task's turn on the CPU after a sleep. That is about one request, or several on a busy server.";
    let services = tables::services(services, recent).with_notes([note]);
    let [events, ..] = activity::sections(&live.activity, recent);
    document.sections = vec![services.folded(Fold::After(FIRST_SERVICES)), events];
    document
}

/// Returns the plot, the mechanisms, what the times include, the syscalls and the vulnerabilities.
pub fn details(live: &Live) -> [Section; 5] {
    let [_, meanings, classes] = activity::sections(&live.activity, &live.recent);
    let palette = palette(live);
    let plot = palette.plot(&live.timeline, Axis::Time);
    [
        plot.titled("Over time", "the tax as a share of busy CPU time"),
        tables::mechanisms(&live.recent, &live.host, &palette),
        meanings,
        classes.folded(Fold::Closed),
        tables::vulnerabilities(&live.host.mitigations),
    ]
}

pub fn of_host(live: &Live) -> Document {
    let mut document = summary(live);
    let [plot, mechanisms, meanings, classes, vulnerabilities] = details(live);
    let [safe, less_protection] = options::sections(offers(live), HOSTS);
    // Options come and go with the load, so they are last, where that moves nothing else.
    document
        .sections
        .extend([meanings, classes, plot, mechanisms]);
    (document.sections).extend(live.rises.iter().cloned());
    (document.sections).extend([vulnerabilities, less_protection, safe]);
    document
}

/// Returns a service's page, or with `None` one that says that there is no such service.
pub fn of_service(live: &Live, name: Option<&str>) -> Document {
    let mut document = about(live);
    let Some(service) = live.services.iter().find(|it| Some(&*it.name) == name) else {
        document.headline = if live.is_measuring() {
            measuring()
        } else {
            Headline::new(
                "This service ",
                "has not run",
                format!(" {}.", lately(live)),
            )
        };
        return document;
    };
    let LiveService { bill, why, .. } = service;
    let label = (service.title() != service.name).then(|| service.name.clone());
    (document.subjects).push((service.title(), label.unwrap_or_default()));
    document.headline = words::headline(bill, "its CPU time");
    document.details.push(
        words::in_cpus(bill, &format!("with it {}", lately(live)))
            .unwrap_or("mitax has too few samples of it, or no prices.".to_owned()),
    );
    for (mechanism, &seconds) in &service.exposed_seconds {
        let share = percent(seconds / bill.cpu_seconds);
        (document.details).push(format!(
            "It ran {share} of that time opted in to {mechanism}."
        ));
    }
    let own = (live.options.iter()).filter(|it| it.remedy.service.as_deref() == name);
    let scale = live.recent.cpu_seconds / bill.cpu_seconds;
    let [safe, _] = options::sections(own.map(|it| Offer::new(it, scale)), "this service's");
    (document.sections).extend(activity::sections(&service.activity, bill));
    document.sections.extend(tables::why(why));
    let mechanisms = tables::mechanisms(bill, &live.host, &palette(live));
    document.sections.extend([mechanisms, safe]);
    document
}

fn about(live: &Live) -> Document {
    Document {
        subjects: vec![(live.hostname.clone(), words::facts(&live.host))],
        notes: live.notes.clone(),
        ..Document::default()
    }
}

fn measuring() -> Headline {
    Headline::new("", "Measuring.", " The first figure is on its way.")
}

fn lately(live: &Live) -> String {
    format!("over the last {}", words::span(live.recent.wall_seconds))
}

fn offers(live: &Live) -> Vec<Offer<'_>> {
    live.options.iter().map(|it| Offer::new(it, 1.0)).collect()
}

fn palette(live: &Live) -> Palette {
    Palette::new(live.timeline.iter().chain([&live.recent]))
}
