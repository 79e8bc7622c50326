//! `mitax report --prometheus`.

mod averages;
mod refusals;
mod scrapes;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use mitax_harness::{Arch, Browser, mitax_binary};

use self::scrapes::{DAY, HOUR, Scrapes, moment, start_prometheus};

const ACCESS: &str = "--user prometheus --password-file password";

/// The page that mitax wrote to `fleet.html`, or what it said if it failed.
fn report(directory: &Path, url: &str, options: &str) -> Result<Result<String, String>> {
    let output = Command::new(mitax_binary(Arch::HOST)?)
        .args(["report", "--output", "fleet.html", "--prometheus", url])
        .args(options.split_whitespace())
        .current_dir(directory)
        .output()?;
    Ok(if output.status.success() {
        Ok(fs::read_to_string(directory.join("fleet.html"))?)
    } else {
        Err(String::from_utf8(output.stderr)?)
    })
}

#[test]
fn the_fleets_tax_is_added_up_by_kind_mechanism_and_service_and_priced() -> Result<()> {
    let xeon = "cpu_model='Xeon <b>',kernel='6.12.3',architecture='x86_64'";
    let epyc = "cpu_model='EPYC',kernel='6.12.3',architecture='x86_64'";
    let hosts = [
        ("instance='a'", xeon, Some(2.0)),
        ("instance='b'", xeon, Some(1.0)),
        ("instance='c'", epyc, Some(0.5)),
        ("instance='d'", epyc, None),
    ];
    let runs = hosts.into_iter().flat_map(|(target, info, tax)| {
        [0..=DAY - 600, DAY..=2 * DAY].map(|times| Scrapes {
            info,
            tax,
            bounds: (0.8, 1.4),
            interval: 600,
            ..Scrapes::new(target, times)
        })
    });
    let directory = tempfile::tempdir()?;
    let (_server, url) = start_prometheus(directory.path(), &runs.collect::<Vec<_>>())?;
    let report = |options: &str| report(directory.path(), &url, options);
    let access = format!("{ACCESS} --until {}", moment(2 * DAY)?);
    let mut browser = Browser::start("chromium")?;
    let mut assert_shows = |parts: &[&str]| {
        browser.open_file(&directory.path().join("fleet.html"))?;
        if let Ok(pictures) = std::env::var("MITAX_PICTURES") {
            fs::copy(
                directory.path().join("fleet.html"),
                format!("{pictures}/fleet.html"),
            )?;
        }
        browser.act(
            "evaluate",
            "for (const it of document.querySelectorAll('details')) it.open = true",
        )?;
        let text = browser.text()?;
        assert!(
            parts.iter().all(|it| text.contains(it)),
            "{parts:?} in {text}"
        );
        anyhow::Ok(())
    };
    report(&format!("{access} --span 2d --price 0.05 --price epyc=0.1"))?.unwrap();
    assert_shows(&[
        "cost this fleet 3.5 (2.8 to 4.9) CPUs",
        "of the 30.0 CPUs that 3 hosts kept busy",
        "costs 150 (120 to 200) a month, or 1,800 (1,400 to 2,500) a year",
        "an hour costs 0.05, 0.1 on epyc",
        "leaves out 1 host whose tax is unknown",
        "Xeon <b>",
        "3.0 (2.4 to 4.2)",
        "23% (19 to 33)",
        "It applies to 3 hosts",
        "pti=off",
        "CVE-2017-5754",
    ])?;
    report(&access)?.unwrap();
    assert_shows(&["of the 7 days that were asked for", "cost this fleet 3.5"])?;

    for (options, reason) in [
        ("", "--password-file"),
        (&format!("{access} --price opteron=1"), "opteron"),
        (&access.replace("2024", "2020"), "no series"),
        (&format!("{ACCESS} --until {}", moment(60)?), "twice"),
    ] {
        let refusal = report(options)?.unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    Ok(())
}

#[test]
fn a_host_gets_the_boot_options_of_its_architecture_or_none() -> Result<()> {
    let unlabelled = "kernel='6.12.3'";
    let hosts = [
        ("architecture='x86_64'", "unknown", Some("pti=off")),
        ("architecture='aarch64'", "unknown", Some("kpti=0")),
        (unlabelled, "usercopy/swapgs barriers", Some("pti=off")),
        (unlabelled, "__user pointer sanitization", Some("kpti=0")),
        ("microcode='0x1'", "__user pointer sanitization", None),
        (unlabelled, "unknown", None),
    ];
    let scrapes = (0..)
        .zip(hosts)
        .map(|(day, (info, spectre_v1, _))| Scrapes {
            info,
            spectre_v1,
            ..Scrapes::new("instance='a'", 0..=HOUR).later_by(day * DAY)
        });
    let directory = tempfile::tempdir()?;
    let (_server, url) = start_prometheus(directory.path(), &scrapes.collect::<Vec<_>>())?;
    for (day, (.., option)) in (0..).zip(hosts) {
        let options = format!("{ACCESS} --span 1h --until {}", moment(day * DAY + HOUR)?);
        let page = report(directory.path(), &url, &options)?.unwrap();
        let offered = ["pti=off", "kpti=0"].into_iter();
        let offered: Vec<_> = offered.filter(|it| page.contains(it)).collect();
        assert_eq!(offered, option.as_slice(), "{page}");
        assert_eq!(page.contains("architecture is unknown"), option.is_none());
    }
    Ok(())
}
