//! The page in real browsers, served from made-up snapshots.

use std::net::{SocketAddr, TcpListener};

use mitax_lab::Browser;
use mitax_model::tax::snapshot::Snapshot;
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use super::*;
use crate::example::published;
use crate::render::html::browser::{assert_escaped, assert_shows, assert_sound};
use crate::render::view::example::snapshot_after;

const OLD: &str = "These figures are old";

struct Daemon {
    address: SocketAddr,
    recent: watch::Sender<Recent>,
    started: Instant,
    _running: oneshot::Sender<()>,
}

impl Daemon {
    fn on(listener: TcpListener) -> Self {
        let first = published(snapshot_after(0));
        let (address, started) = (listener.local_addr().unwrap(), first.at);
        let (recent, receiver) = watch::channel(Recent::new(first));
        let (running, stopped) = oneshot::channel();
        listener.set_nonblocking(true).unwrap();
        std::thread::spawn(move || {
            Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap()
                .block_on(async {
                    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                    tokio::spawn(
                        axum::serve(
                            listener,
                            router(receiver, Duration::from_secs(300), f64::INFINITY),
                        )
                        .into_future(),
                    );
                    stopped.await.unwrap_err();
                });
        });
        Self {
            address,
            recent,
            started,
            _running: running,
        }
    }

    fn start() -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn publish(&self, seconds: u32, snapshot: Snapshot) {
        let at = self.started + Duration::from_secs(seconds.into());
        self.recent.send_modify(|recent| {
            recent.add(Published {
                at,
                ..published(snapshot)
            });
        });
    }

    fn opened_in(&self, program: &str) -> Browser {
        let mut browser = Browser::start(program).unwrap();
        browser
            .act("open", &format!("http://{}/", self.address))
            .unwrap();
        browser
    }
}

fn with_many_services(seconds: u32) -> Snapshot {
    let mut snapshot = snapshot_after(seconds);
    let small = &snapshot_after(1).services["/system.slice/batch.service"];
    let named = |index| {
        (
            format!("/system.slice/docker-{index:064x}.scope"),
            small.clone(),
        )
    };
    snapshot.services.extend((0..30).map(named));
    snapshot
}

#[test]
fn the_page_leads_from_the_answer_to_each_service_each_option_and_the_manual() {
    let daemon = Daemon::start();
    for seconds in [25, 50] {
        daemon.publish(seconds, with_many_services(seconds));
    }
    let mut browser = daemon.opened_in("chromium");
    assert_shows(
        &mut browser,
        &[
            "cost 4.0% (3.0 to 6.0) of this host's busy CPU time, priced part only.",
            "001d.scope",
            "Last update: slower",
            "What the last update changed",
            "Turn off kpti: saves 3.0% (2.2 to 4.5)",
            "It reopens CVE-2017-5754.",
        ],
    );
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "host");

    let follow = |browser: &mut Browser, text: &str| {
        let link = format!("[...document.links].find(it => it.innerText.includes({text:?})).href");
        let url = browser.act("evaluate", &link).unwrap();
        browser.act("open", url.as_str().unwrap()).unwrap();
    };
    follow(&mut browser, "Turn off kpti");
    assert_eq!(
        browser
            .act("evaluate", "document.querySelector(':target h3').innerText")
            .unwrap(),
        "Turn off kpti"
    );
    follow(&mut browser, "alert(1)");
    assert_shows(
        &mut browser,
        &["of its CPU time", "redis-server (70)", "write"],
    );
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "service");
    follow(&mut browser, "Manual");
    assert_shows(&mut browser, &["Terms"]);

    let requests: Vec<String> =
        serde_json::from_value(browser.act("requests", "").unwrap()).unwrap();
    let is_ours =
        |url: &String| url.starts_with(&format!("http://{}/", daemon.address)) || url == "data:,";
    assert!(requests.iter().all(is_ours), "{requests:?}");
    browser.act("scripts", "off").unwrap();
    browser
        .act("open", &format!("http://{}/", daemon.address))
        .unwrap();
    assert_shows(&mut browser, &["cost 4.0% (3.0 to 6.0)", "001d.scope"]);
}

#[test]
fn an_update_leaves_the_selection_the_scrolling_and_the_order_of_rows_alone() {
    const STATE: &str = "[getSelection().toString(), document.querySelector('.rows').scrollTop,
        [...document.querySelector('tbody').rows].map(it => it.dataset.key)]";
    let daemon = Daemon::start();
    daemon.publish(25, with_many_services(25));
    let mut browser = daemon.opened_in("chromium");
    let read = "getSelection().selectAllChildren(document.querySelector('tbody a'));
        document.querySelector('.rows').scrollTop = 200";
    browser.act("evaluate", read).unwrap();
    let before = browser.act("evaluate", STATE).unwrap();
    assert_eq!(
        (before[0].as_str(), before[1].as_u64()),
        (Some("/system.slice/redis.service"), Some(200))
    );

    let mut later = with_many_services(50);
    let dearest = snapshot_after(500).services["/system.slice/batch.service"].clone();
    later
        .services
        .insert("/system.slice/batch.service".into(), dearest);
    daemon.publish(50, later);
    browser.wait_for_text("over the last 50 s").unwrap();
    assert_eq!(browser.act("evaluate", STATE).unwrap(), before);
}

fn assert_outlasts_the_daemon(program: &str) {
    let daemon = Daemon::start();
    daemon.publish(25, snapshot_after(25));
    let (mut browser, address) = (daemon.opened_in(program), daemon.address);
    let come_back = |listener, seconds, browser: &mut Browser| {
        browser.wait_for_text(OLD).unwrap();
        assert_shows(browser, &["cost 4.0% (3.0 to 6.0)", "redis.service"]);
        let daemon = Daemon::on(listener);
        daemon.publish(seconds, snapshot_after(seconds));
        browser
            .wait_for_text(&format!("over the last {seconds} s"))
            .unwrap();
        assert!(!browser.text().unwrap().contains(OLD));
        daemon
    };
    drop(daemon);
    browser.wait_for_text(OLD).unwrap();
    drop(come_back(
        TcpListener::bind(address).unwrap(),
        30,
        &mut browser,
    ));

    // As when it is frozen: the kernel takes each connection, and nothing answers.
    let listener = std::iter::repeat_with(|| TcpListener::bind(address))
        .take(100_000)
        .find_map(Result::ok);
    come_back(listener.unwrap(), 35, &mut browser);
}

#[test]
fn in_chromium_the_figures_stay_while_the_daemon_is_stopped_or_frozen_and_then_resume() {
    assert_outlasts_the_daemon("chromium");
}

#[test]
#[ignore = "needs Firefox"]
fn in_firefox_the_figures_stay_while_the_daemon_is_stopped_or_frozen_and_then_resume() {
    assert_outlasts_the_daemon("firefox-esr");
}

#[test]
fn a_new_host_says_so_in_one_sentence_and_a_small_service_has_one_figure() {
    let mut live = crate::render::view::example::live();
    live.update = Some(crate::render::view::UpdateVerdict::on(
        &mitax_model::analysis::update::Update::latest(&crate::example::history()[..1]).unwrap(),
    ));
    let small = &mut live.services[0].bill;
    small.tax_seconds = Some(mitax_model::stats::Estimate::new(1e-4, 1e-3, 0.75));
    let page = page::of_host(&live);
    assert!(
        page.contains("No kernel or microcode update has been seen")
            && !page.contains("o baseline"),
        "{page}"
    );
    assert!(
        page.contains("under 0.015") && !page.contains("0.001"),
        "{page}"
    );
}

#[test]
fn a_pod_goes_by_its_name_as_text_on_the_page_and_in_top() {
    let (mut snapshot, service) = (snapshot_after(50), "/system.slice/redis.service");
    crate::example::identify(&mut snapshot, service, "<i>\x1b");
    let live = crate::render::view::example::live_after([(50, snapshot)]);
    for page in [page::of_host(&live), page::of_service(&live, Some(service))] {
        assert!(
            page.contains("&#60;i&#62;") && !page.contains("<i>\x1b") && !page.contains('\x1b')
        );
    }
    let text = crate::render::text::live::render(&live);
    assert!(
        text.contains(r"<i>\u{1b}/<i>") && !text.contains('\x1b'),
        "{text}"
    );
}
