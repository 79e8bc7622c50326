//! The fleet's figure is its true mean, however the scrapes fall in the span.

use anyhow::{Context, Result};

use super::scrapes::{DAY, HOUR, MINUTE, Scrapes, moment, start_prometheus};
use super::{ACCESS, report};

/// The data of each case ends by this time, and the next case starts an `ERA` later.
const END: u32 = 6 * HOUR;
const ERA: u32 = 10 * DAY;
const A: &str = "instance='a:15753',job='mitax'";
const B: &str = "instance='b:15753',job='mitax'";

struct AveragingCase {
    name: &'static str,
    scrapes: Vec<Scrapes>,
    /// The true means, in CPUs.
    tax: f64,
    busy: f64,
    /// Each is a `--span`, and how long after `END` it ends.
    spans: &'static [(&'static str, u32)],
    phrase: &'static str,
}

/// One host that loses 1.5 CPUs at all times.
fn steady(name: &'static str, scrapes: impl Into<Vec<Scrapes>>) -> AveragingCase {
    AveragingCase {
        name,
        scrapes: scrapes.into(),
        tax: 1.5,
        busy: 10.0,
        spans: &[
            ("1m", 0),
            ("10m", 7),
            ("4h", 41),
            ("7d", 0),
            ("7d", DAY + 1234),
        ],
        phrase: "that 1 host kept",
    }
}

/// The true mean depends on the span, so these spans hold all of the data.
fn varying(
    name: &'static str,
    tax: f64,
    busy: f64,
    scrapes: impl Into<Vec<Scrapes>>,
) -> AveragingCase {
    AveragingCase {
        tax,
        busy,
        spans: &[("361m", 7), ("7d", 0), ("7d", DAY + 1234)],
        phrase: "that 2 hosts kept",
        ..steady(name, scrapes)
    }
}

/// Scrapes of a daemon that has run since the case began.
fn ongoing(target: &str, first: u32, last: u32) -> Scrapes {
    Scrapes {
        started: 0,
        ..Scrapes::new(target, first..=last)
    }
}

fn one_host() -> Vec<AveragingCase> {
    let fresh = |first, last| Scrapes::new(A, first..=last);
    let young = END - 7 * MINUTE;
    let second_job = "instance='a:15753',job='pods',pod='mitax-1'";
    let replica = |name, first, last| ongoing(&format!("{A},replica='{name}'"), first, last);
    let slow = Scrapes {
        interval: 600,
        ..ongoing(A, 5 * MINUTE, END)
    };
    let updated = Scrapes {
        info: "cpu_model='Xeon',kernel='6.18.1',architecture='x86_64'",
        mechanism: "ibrs",
        ..Scrapes::new(&format!("{A},pool='new'"), 3 * HOUR + 2 * MINUTE..=END)
    };
    let restarted_unseen = Scrapes {
        started: 4 * HOUR,
        ..fresh(5 * HOUR, END)
    };
    let blind = Scrapes {
        tax: None,
        ..fresh(0, 5 * HOUR - MINUTE)
    };
    let odd_name = r#"instance='[::1]:1|a\\b\"é'"#;
    vec![
        steady("young", [fresh(young, END)]),
        steady("newly scraped", [ongoing(A, young, END)]),
        steady(
            "young and restarted",
            [fresh(young, END - 180), fresh(END - 120, END)],
        ),
        steady(
            "gap in the scrapes",
            [fresh(0, HOUR), ongoing(A, 5 * HOUR, END)],
        ),
        steady("daemon down", [fresh(0, HOUR), fresh(5 * HOUR, END)]),
        steady("restart in a gap", [fresh(0, 3 * HOUR), restarted_unseen]),
        steady(
            "two jobs",
            [fresh(0, END), ongoing(second_job, 2 * HOUR + 17, END)],
        ),
        steady(
            "replicas",
            [replica(0, 0, 4 * HOUR), replica(1, HOUR + 31, END)],
        ),
        steady("tax unknown at first", [blind, ongoing(A, 5 * HOUR, END)]),
        steady("odd name", [ongoing(odd_name, young, END)]),
        AveragingCase {
            spans: &[("1m", 0), ("5m", 7), ("1h", 0), ("7d", 0)],
            ..steady("long interval", [slow])
        },
        AveragingCase {
            spans: &[("6h", 0), ("7d", 0), ("7d", 6 * DAY)],
            phrase: "only 7 min of",
            ..steady("ended", [fresh(HOUR, HOUR + 7 * MINUTE)])
        },
        AveragingCase {
            phrase: "pool new",
            ..steady("updated", [fresh(0, 3 * HOUR), updated])
        },
    ]
}

fn several_hosts() -> Vec<AveragingCase> {
    let (half, young) = (3 * HOUR, END - 7 * MINUTE);
    let expensive = |target, first| Scrapes {
        tax: Some(4.5),
        interval: 15,
        started: 5 * HOUR,
        ..Scrapes::new(target, first..=END)
    };
    let cluster = |name| Scrapes::new(&format!("{A},cluster='{name}'"), HOUR..=END);
    let many = (0..45).map(|it| Scrapes::new(&format!("instance='{it}'"), young + it..=END));
    vec![
        varying(
            "replaced",
            1.5,
            10.0,
            [ongoing(A, 0, half), ongoing(B, half + MINUTE, END)],
        ),
        varying(
            "replaced later",
            1.5,
            10.0,
            [ongoing(A, 0, HOUR), ongoing(B, half, END)],
        ),
        varying(
            "one ends",
            2.25,
            15.0,
            [ongoing(A, 0, half), ongoing(B, 0, END)],
        ),
        AveragingCase {
            phrase: "data on 1 host for only a part",
            ..varying(
                "one joins",
                2.25,
                15.0,
                [ongoing(A, 0, END), ongoing(B, half, END)],
            )
        },
        varying(
            "one has a gap",
            3.0,
            20.0,
            [
                ongoing(A, 0, END),
                ongoing(B, 0, HOUR),
                ongoing(B, half, END),
            ],
        ),
        varying(
            "one name in two clusters",
            3.0,
            20.0,
            [
                cluster("east"),
                Scrapes {
                    started: 0,
                    ..cluster("west")
                },
            ],
        ),
        AveragingCase {
            phrase: "that 45 hosts kept",
            ..varying("young and staggered", 67.5, 450.0, many.collect::<Vec<_>>())
        },
        AveragingCase {
            phrase: "that 1 host kept",
            ..varying(
                "a second job sees only the expensive hour",
                2.0,
                10.0,
                [
                    ongoing(A, 0, 5 * HOUR),
                    expensive(A, 5 * HOUR + 1),
                    expensive("instance='a:15753',job='pods'", 5 * HOUR + 9),
                ],
            )
        },
    ]
}

/// The numbers that follow `phrase` on the page.
fn numbers_after<const COUNT: usize>(page: &str, phrase: &str) -> Result<[f64; COUNT]> {
    let (_, rest) = page.split_once(phrase).context(page.to_owned())?;
    let texts = rest
        .split('<')
        .map(|it| it.split_once('>').map_or(it, |it| it.1));
    let words = texts.flat_map(|it| it.split([' ', '(', ')']));
    let numbers: Vec<_> = words.filter_map(|it| it.parse().ok()).take(COUNT).collect();
    numbers.try_into().ok().context(page.to_owned())
}

fn is_near(figure: f64, truth: f64) -> bool {
    (figure / truth - 1.0).abs() < 0.004
}

fn check(cases: &[AveragingCase]) -> Result<()> {
    let eras = (0..).map(|index| index * ERA).zip(cases);
    let scrapes = eras
        .clone()
        .flat_map(|(era, case)| (case.scrapes.iter()).map(move |it| it.clone().later_by(era)));
    let directory = tempfile::tempdir()?;
    let (_server, url) = start_prometheus(directory.path(), &scrapes.collect::<Vec<_>>())?;
    let mut wrong = Vec::new();
    for (era, case) in eras {
        for (span, delay) in case.spans {
            let options = format!(
                "{ACCESS} --span {span} --until {}",
                moment(era + END + delay)?
            );
            let place = format!("{} over {span}, {delay} s later", case.name);
            let page = match report(directory.path(), &url, &options)? {
                Ok(page) => page,
                Err(refusal) => {
                    wrong.push(format!("{place}: {refusal}"));
                    continue;
                }
            };
            let [tax, lower, upper] = numbers_after(&page, "cost this fleet")?;
            let [busy] = numbers_after(&page, ") of the")?;
            let [_hosts, service] = numbers_after(&page, "/db")?;
            let taxes = [tax, lower / 0.99, upper / 1.01, service];
            if !taxes.iter().all(|&it| is_near(it, case.tax)) || !is_near(busy, case.busy) {
                wrong.push(format!("{place}: {taxes:.3?} of {busy} CPUs"));
            } else if !page.contains(case.phrase) {
                wrong.push(format!("{place}: no {:?}", case.phrase));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

#[test]
fn a_steady_host_has_one_figure_for_any_span_and_start() -> Result<()> {
    check(&one_host())
}

#[test]
fn each_host_counts_once_and_only_while_it_is_there() -> Result<()> {
    check(&several_hosts())
}

#[test]
fn a_service_counts_only_while_it_runs_and_pods_add_up_by_workload() -> Result<()> {
    let scrapes = [
        ("cgroup='/1',namespace='shop',workload='web'", 0, 2 * HOUR),
        ("cgroup='/db'", 2 * HOUR + MINUTE, 4 * HOUR),
        (
            "cgroup='/2',namespace='shop',workload='web'",
            4 * HOUR + MINUTE,
            END,
        ),
    ];
    let scrapes = scrapes.map(|(service, first, last)| Scrapes {
        service,
        ..ongoing(A, first, last)
    });
    let directory = tempfile::tempdir()?;
    let (_server, url) = start_prometheus(directory.path(), &scrapes)?;
    let options = format!("{ACCESS} --until {}", moment(END)?);
    let page = report(directory.path(), &url, &options)?.unwrap();
    for (service, truth) in [("shop/web", 1.0), ("/db", 0.5)] {
        let [_hosts, tax] = numbers_after(&page, service)?;
        assert!((tax - truth).abs() < 0.005, "{service}: {tax}");
    }
    Ok(())
}
