//! The live page at `/`, and its view of each service.

use askama::Template;

use super::options::Options;
use super::plot::{Axis, Plot};
use super::table::Cell;
use super::{Answer, joined, tables};
use crate::render::view::Service;
use crate::render::view::words::Headline;
use crate::render::view::{Live, Palette, words};

/// The key of the query that names a service.
pub const SERVICE: &str = "service";
pub const SCRIPT: &str = include_str!("../../../templates/live.js");

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    live: &'a Live,
    is_host: bool,
    /// Markup.
    main: String,
}

pub fn of_host(live: &Live) -> String {
    let palette = Palette::of_live(live);
    let answer = Answer {
        details: words::in_cpus(live).into_iter().collect(),
        update: live.update.clone(),
        notes: live.notes.clone(),
        ..Answer::of(Headline::of_live(live))
    };
    let name = |service: &Service| {
        let mut query = form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
        let link = query.append_pair(SERVICE, &service.name).finish();
        Cell::name(service.title())
            .link(Some(link))
            .remarks(service.description())
    };
    let services = (live.services.iter()).map(|it| (name(it), &it.bill, &it.why));
    let main = joined(&[
        &answer,
        &Plot::of(
            ("Over time", "share of busy CPU time"),
            &live.timeline,
            &Axis::Time,
            &palette,
        ),
        &tables::services(services.collect(), &palette),
        &tables::mechanisms(&live.recent, &live.host, &palette, &live.options),
        &Options::of(&live.options).with_anchors(),
        &tables::rises("What the last update changed", live.rises.clone()),
        &tables::vulnerabilities(&live.host, "as the kernel reports them"),
    ]);
    Page {
        live,
        is_host: true,
        main,
    }
    .to_string()
}

/// With `None`, it says that there is no such service.
pub fn of_service(live: &Live, name: Option<&str>) -> String {
    let span = words::span(live.recent.wall_seconds);
    let main = match live
        .services
        .iter()
        .find(|it| Some(it.name.as_str()) == name)
    {
        None => Answer::of(Headline::without_figure(
            "This service ",
            "has not run",
            &format!(" in the last {span}."),
        ))
        .to_string(),
        Some(service) => {
            let description = service.description().unwrap_or_default();
            let answer = Answer {
                subjects: vec![(service.title(), description.to_owned())],
                details: words::on_service(service),
                notes: live.notes.clone(),
                ..Answer::of(Headline::of(&service.bill, "its CPU time"))
            };
            joined(&[
                &answer,
                &tables::why(&service.why),
                &tables::mechanisms(&service.bill, &live.host, &Palette::of_live(live), &[]),
                &Options::of(
                    live.options
                        .iter()
                        .filter(|it| it.remedy.service.as_deref() == name),
                ),
            ])
        }
    };
    Page {
        live,
        is_host: false,
        main,
    }
    .to_string()
}
