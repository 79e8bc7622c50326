//! Every view of one daemon under load gives the same figures and bounds.
//!
//! This reads only what users see, so it holds however mitax counts and prices. Every view covers
//! the same span, and each is compared with `/live.json`, which has the page's figures unrounded.

mod figure;
mod fleet;

use std::fmt::Debug;

use anyhow::{Context, Result};
use mitax_harness::{Run, Scrape};
use serde_json::{Value, json};

use self::figure::ShownUnit::{self, Cpus, Percent};
use self::figure::{Shown, ShownFigure, lines_of};
use super::views;
use crate::shared_boot::SharedBoot;

pub static BOOT: SharedBoot = SharedBoot::new(|| views::run(include_str!("boot.sh")));

const SCRAPES: [&str; 4] = ["1", "2", "3", "4"];
const MECHANISMS: [&str; 2] = ["retpoline", "return_thunk"];
const SERVICE: &str = "/reader.service";
const HEADLINE: &str = "CPU mitigations cost";
/// The page and the history each read the clock, a few milliseconds apart.
const SPAN_SLACK: f64 = 0.002;

/// A figure in seconds, with the times that turn it into a share and into CPUs.
#[derive(Clone, Copy)]
struct ShownTax {
    seconds: ShownFigure,
    cpu_seconds: f64,
    wall_seconds: f64,
}

struct Views<'a> {
    run: &'a Run,
    live: Value,
    host: ShownTax,
    metrics: Scrape,
    disagreements: Vec<String>,
}

#[test]
fn every_view_gives_the_same_figures_and_bounds() -> Result<()> {
    let run = BOOT.run()?;
    let live: Value = run.json("live.json")?;
    let mut views = Views {
        run,
        host: ShownTax::of_bill(&live["recent"])?,
        metrics: run.scrape(SCRAPES[SCRAPES.len() - 1])?,
        live,
        disagreements: Vec::new(),
    };
    // Views that all said "0" or "0% to 100%" would agree too.
    let [cheap, expensive] = MECHANISMS.map(|name| views.mechanism(name).map(|it| it.seconds));
    let (cheap, expensive) = (cheap?, expensive?);
    assert!(0.0 < expensive.lower && cheap.upper < expensive.upper);
    for kind in ["application", "less_protection"] {
        let has_kind = views.options().iter().any(|it| it["kind"] == kind);
        assert!(has_kind, "{}", views.live["options"]);
    }

    views.check_metrics()?;
    views.check_page_top_and_report()?;
    views.check_advise()?;
    views.check_history()?;
    views.check_predict()?;
    views.check_fleet_report()?;
    let found = views.disagreements;
    assert!(found.is_empty(), "{}", found.join("\n"));
    Ok(())
}

impl ShownTax {
    fn of_bill(bill: &Value) -> Result<Self> {
        Ok(Self {
            seconds: ShownFigure::in_json(&bill["tax_seconds"])?,
            cpu_seconds: bill["cpu_seconds"].as_f64().context("no cpu_seconds")?,
            wall_seconds: bill["wall_seconds"].as_f64().context("no wall_seconds")?,
        })
    }

    fn with(self, seconds: ShownFigure) -> Self {
        Self { seconds, ..self }
    }

    fn in_unit(self, unit: ShownUnit) -> ShownFigure {
        match unit {
            Percent => self.seconds * self.cpu_seconds.recip(),
            Cpus => self.seconds * self.wall_seconds.recip(),
        }
    }
}

impl Views<'_> {
    fn check_metrics(&mut self) -> Result<()> {
        let metrics = self.metrics.clone();
        // The manual gives this formula for the page's bounds.
        let margin = |bound| {
            let of = |metric| metrics.having("bound", bound).sum(metric);
            let random = of("mitax_tax_random_margin_squared_total")?.sqrt();
            anyhow::Ok(of("mitax_tax_systematic_margin_seconds_total")?.hypot(random))
        };
        let value = metrics.sum("mitax_tax_seconds_total")?;
        let seconds = ShownFigure {
            value,
            lower: (value - margin("lower")?).max(0.0),
            upper: value + margin("upper")?,
        };
        let share = seconds * metrics.sum("mitax_cpu_busy_seconds_total")?.recip();
        self.compare("/metrics", share, self.host.in_unit(Percent));

        // Its other bounds do not narrow as time passes, so they only have to hold the page's.
        for (name, scraped) in self.scraped()? {
            let shown = match name {
                HEADLINE => self.host,
                SERVICE => self.service()?,
                mechanism => self.mechanism(mechanism)?,
            };
            let [scraped, shown] = [scraped, shown].map(|it| it.in_unit(Percent));
            let narrowed = ShownFigure {
                value: scraped.value,
                lower: scraped.lower.max(shown.lower),
                upper: scraped.upper.min(shown.upper),
            };
            self.compare(("/metrics", name), narrowed, shown);
        }
        Ok(())
    }

    fn check_page_top_and_report(&mut self) -> Result<()> {
        for file in ["page.html", "top.txt", "report.html"] {
            let mut text = self.run.text(file)?.to_owned();
            if file != "top.txt" {
                text = lines_of(&text);
                self.find_options(file, &text)?;
            }
            let view = (file, &*text.replace("\nThat tax is", " That tax is"));
            self.find(view, HEADLINE, self.host, &[Percent]);
            for name in MECHANISMS {
                self.find(view, name, self.mechanism(name)?, &[Percent]);
            }
            // The host's report has no services, and gives the total only as a share.
            if file != "report.html" {
                self.find(view, HEADLINE, self.host, &[Cpus]);
                self.find(view, SERVICE, self.service()?, &[Percent, Cpus]);
            }
        }
        Ok(())
    }

    fn check_advise(&mut self) -> Result<()> {
        let text = self.run.text("advise.txt")?.replace("\n   ", " ");
        self.find(("advise", &text), HEADLINE, self.host, &[Percent]);
        self.find_options("advise", &text)?;

        let advised: Value = self.run.json("advise.json")?;
        let share = ShownFigure::in_json(&advised["tax_ratio"])?;
        self.compare("advise --json", share, self.host.in_unit(Percent));
        let (advised, options) = (items(&advised["options"]), self.options());
        let titles = |all: &[Value]| all.iter().map(title).collect::<Vec<_>>();
        assert_eq!(titles(&advised), titles(&options));
        for (advised, option) in advised.iter().zip(&options) {
            for field in ["saving", "saving_cpus"] {
                let [advised, shown] = [advised, option].map(|it| ShownFigure::in_json(&it[field]));
                self.compare(("advise --json", title(option), field), advised?, shown?);
            }
        }
        Ok(())
    }

    fn check_history(&mut self) -> Result<()> {
        let history: Value = self.run.json("history.json")?;
        let entry = &history["entries"][0];
        let (text, id) = (self.run.text("history.txt")?, entry["id"].as_str());
        let id = id.context("the history is empty")?;
        self.find(("history", text), id, self.host, &[Percent]);
        let share = ShownFigure::in_json(&entry["tax_ratio"])?;
        self.compare("history --json", share, self.host.in_unit(Percent));
        for name in MECHANISMS {
            let seconds = ShownFigure::in_json(&entry["recent"]["mechanism_bounds"][name])?;
            let shown = self.mechanism(name)?.seconds;
            self.compare(("history --json", name), seconds, shown);
        }
        Ok(())
    }

    fn check_predict(&mut self) -> Result<()> {
        // Nothing opts in to ssbd, so it has only an upper bound.
        for name in MECHANISMS.into_iter().chain(["ssbd"]) {
            let prediction: Value = self.run.json(&format!("{name}.json"))?;
            for (field, unit) in [("tax_ratio", Percent), ("cores", Cpus)] {
                let recorded = ShownFigure::in_json(&prediction["recorded"][field])?;
                self.compare(("predict", field), recorded, self.host.in_unit(unit));
            }
            let saved =
                ShownFigure::in_json(&prediction["predictions"][0]["extra_cores"])?.negated();
            let option = self
                .options()
                .into_iter()
                .find(|it| it["turns_off"] == json!([name]));
            let shown = match option {
                Some(option) => ShownFigure::in_json(&option["saving_cpus"])?,
                None => self.mechanism(name)?.in_unit(Cpus),
            };
            self.compare(("predict --without", name), saved, shown);
        }
        Ok(())
    }

    /// It has the bounds of `/metrics`, which `check_metrics` compares with the page's.
    fn check_fleet_report(&mut self) -> Result<()> {
        let scrapes = SCRAPES.map(|name| self.run.text(&format!("{name}.prom")));
        let scrapes = scrapes.into_iter().collect::<Result<Vec<_>>>()?;
        let text = lines_of(&fleet::report(&scrapes, self.host.wall_seconds)?);
        let view = ("the fleet's report", &*text);
        for (name, scraped) in self.scraped()? {
            self.find(view, name, scraped, &[Percent, Cpus]);
            if name == "return_thunk" {
                // It runs at each entry, so any part of what is unexplained may go with it.
                let unexplained = self.metrics.having("mechanism", "unexplained");
                let most = unexplained.sum("mitax_mechanism_tax_upper_seconds_total")?;
                let whole = self.metrics.sum("mitax_tax_upper_seconds_total")?;
                let saving = scraped.with(ShownFigure {
                    upper: whole.min(scraped.seconds.upper + most),
                    ..scraped.seconds
                });
                self.find(view, "Turn off return_thunk It applies", saving, &[Cpus]);
            }
        }
        Ok(())
    }

    fn mechanism(&self, name: &str) -> Result<ShownTax> {
        let seconds = ShownFigure::in_json(&self.live["recent"]["mechanism_seconds"][name])?;
        Ok(self.host.with(seconds))
    }

    fn service(&self) -> Result<ShownTax> {
        let services = items(&self.live["services"]);
        let service = services.iter().find(|it| it["name"] == SERVICE);
        ShownTax::of_bill(service.context("the page lacks the service")?)
    }

    fn options(&self) -> Vec<Value> {
        items(&self.live["options"])
    }

    /// Returns what the counters say of the host, the service and each mechanism, by their labels.
    fn scraped(&self) -> Result<Vec<(&'static str, ShownTax)>> {
        let tax = |scrape: &Scrape, [value, bounds]: [&str; 2], cpu: f64| {
            let sum = |name: &str| scrape.sum(&format!("mitax_{name}_seconds_total"));
            let seconds = ShownFigure {
                value: sum(value)?,
                lower: sum(&format!("{bounds}_lower"))?,
                upper: sum(&format!("{bounds}_upper"))?,
            };
            anyhow::Ok(ShownTax {
                cpu_seconds: cpu,
                ..self.host.with(seconds)
            })
        };
        let busy = self.metrics.sum("mitax_cpu_busy_seconds_total")?;
        let service = self.metrics.having("cgroup", SERVICE);
        let own_cpu = service.sum("mitax_cgroup_cpu_seconds_total")?;
        let mut all = vec![
            (HEADLINE, tax(&self.metrics, ["tax"; 2], busy)?),
            (SERVICE, tax(&service, ["cgroup_tax"; 2], own_cpu)?),
        ];
        for name in MECHANISMS {
            let line = self.metrics.having("mechanism", name);
            all.push((name, tax(&line, ["tax", "mechanism_tax"], busy)?));
        }
        Ok(all)
    }

    fn find_options(&mut self, view: &str, text: &str) -> Result<()> {
        for option in self.options() {
            let saving = ShownFigure::in_json(&option["saving"])? * self.host.cpu_seconds;
            let (label, saving) = (title(&option), self.host.with(saving));
            self.find((view, text), &label, saving, &[Percent, Cpus]);
        }
        Ok(())
    }

    /// Checks the figures in the first line that starts or ends with the words of `label`.
    fn find(
        &mut self,
        (view, text): (&str, &str),
        label: &str,
        tax: ShownTax,
        units: &[ShownUnit],
    ) {
        let label: Vec<_> = label.split(' ').collect();
        let line = text.lines().find(|line| {
            let words: Vec<_> = line.split_whitespace().collect();
            let is_labelled = words.starts_with(&label) || words.ends_with(&label);
            is_labelled && Shown::first_in(line, units[0]).is_some()
        });
        for &unit in units {
            let shown = line.and_then(|line| Shown::first_in(line, unit));
            let expected = tax.in_unit(unit);
            if !shown.is_some_and(|it| it.fits(expected, SPAN_SLACK)) {
                let found = line.unwrap_or("no such line");
                (self.disagreements).push(format!("{view}, {label:?}: {expected:?} in {found}"));
            }
        }
    }

    fn compare(&mut self, place: impl Debug, found: ShownFigure, expected: ShownFigure) {
        if !Shown::from(found).fits(expected, SPAN_SLACK) {
            (self.disagreements).push(format!("{place:?}: {found:?} is not {expected:?}"));
        }
    }
}

fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

fn title(option: &Value) -> String {
    let parts = ["summary", "service"].map(|field| option[field].as_str());
    parts.into_iter().flatten().collect::<Vec<_>>().join(" in ")
}
