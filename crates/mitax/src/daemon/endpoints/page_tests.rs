//! The page in real browsers, served from made-up snapshots.

use std::net::{SocketAddr, TcpListener};

use mitax_harness::Browser;
use mitax_model::mechanism::{Call, Event};
use mitax_model::stats::Estimate;
use mitax_model::tax::snapshot::{OVERFLOW_SERVICE, Snapshot};
use serde_json::{Value, json};
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use super::*;
use crate::example::{self, published};
use crate::render::document::browser::{assert_escaped, assert_shows, assert_sound};
use crate::render::view::example::{live_after, snapshot_after};

const OLD: &str = "These figures are old";
const REDIS: &str = "/system.slice/redis.service";
const OPEN_FOLDS: &str = "for (const it of document.querySelectorAll('details')) it.open = true";
/// Returns where each part of the page starts on the screen.
const PLACES: &str = "[...document.querySelectorAll('h1, .callouts p, section, .slots thead th')]
    .filter(it => it.checkVisibility() && it.dataset.key != 'What you can do and stay protected')
    .map(it => [it.getBoundingClientRect().top, it.getBoundingClientRect().left].map(Math.round))";

struct TestServer {
    address: SocketAddr,
    recent: watch::Sender<Recent>,
    started: Instant,
    _running: oneshot::Sender<()>,
}

impl TestServer {
    fn on(listener: TcpListener) -> Self {
        let first = published(snapshot_after(0));
        let (address, started) = (listener.local_addr().unwrap(), first.at);
        let (recent, receiver) = watch::channel(Recent::new(first));
        let (running, stopped) = oneshot::channel();
        listener.set_nonblocking(true).unwrap();
        let routes = router(receiver, Duration::from_secs(300), f64::INFINITY);
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            tokio::spawn(axum::serve(listener, routes).into_future());
            stopped.await.unwrap_err();
        };
        std::thread::spawn(move || runtime.block_on(serve));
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

    /// Publishes the snapshot, and waits until the browser shows it.
    fn show(&self, browser: &mut Browser, seconds: u32, snapshot: Snapshot) {
        self.publish(seconds, snapshot);
        let text = format!("over the last {seconds} s");
        browser.wait_for_text(&text).unwrap();
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    fn opened_in(&self, program: &str) -> Browser {
        let mut browser = Browser::start(program).unwrap();
        browser.act("open", &self.url("")).unwrap();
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

/// Makes `service` spend its time on small writes, which brings advice on it.
fn with_small_writes(mut snapshot: Snapshot, service: &str) -> Snapshot {
    let mut writer = snapshot.services[REDIS].clone();
    let seconds = writer.cpu_seconds.0;
    writer.events[Event::CpuSecond] = seconds;
    writer.events[Event::Call(Call::Socket)] = 1e6 * seconds;
    writer.events[Event::CallSecond(Call::Socket)] = 0.2 * seconds;
    snapshot.services.insert(service.into(), writer);
    snapshot.basket = Some(example::basket::timed(true, 0));
    snapshot
}

fn evaluate(browser: &mut Browser, script: &str) -> Value {
    browser.act("evaluate", script).unwrap()
}

fn follow(browser: &mut Browser, text: &str) {
    let link = format!("[...document.links].find(it => it.textContent.includes({text:?})).href");
    let url = evaluate(browser, &link);
    browser.act("open", url.as_str().unwrap()).unwrap();
}

/// Returns the names in the rows of the first table of the section with that title.
fn names_in(browser: &mut Browser, title: &str) -> Value {
    let rows = format!("document.querySelector('[data-key={title:?}] tbody').rows");
    evaluate(
        browser,
        &format!("[...{rows}].map(it => it.cells[0].textContent)"),
    )
}

#[test]
fn the_first_screen_answers_and_leads_to_each_service_and_each_option() {
    let daemon = TestServer::start();
    for seconds in [25, 50] {
        let snapshot = with_small_writes(with_many_services(seconds), REDIS);
        daemon.publish(seconds, with_small_writes(snapshot, OVERFLOW_SERVICE));
    }
    let mut browser = daemon.opened_in("chromium");
    browser.act("width", "1280").unwrap();
    let first_screen = "[...document.querySelectorAll('.answer, section')]
        .filter(it => it.getBoundingClientRect().bottom <= innerHeight).map(it => it.innerText).join()";
    let first_screen = evaluate(&mut browser, first_screen).to_string();
    for part in [
        "cost 4.0% (3.0 to 6.0) of this host's busy CPU time, priced part only.",
        "Last system update, slower",
        "Next step Batch many small reads and writes in /system.slice/redis.service",
        "29 more, of 34 in all",
        "Tax per wake-up",
        "Context switches",
    ] {
        assert!(first_screen.contains(part), "no {part:?} in {first_screen}");
    }
    let text = browser.text().unwrap();
    for folded in [
        "001d.scope",
        "Turn off",
        "writes in all unlisted",
        "virtual machine",
    ] {
        assert!(!text.contains(folded), "{folded:?} in {text}");
    }
    assert_sound(&mut browser, "host");
    evaluate(&mut browser, OPEN_FOLDS);
    assert_shows(
        &mut browser,
        &["001d.scope", "It reopens CVE-2017-5754.", "99th percentile"],
    );
    assert_eq!(browser.text().unwrap().matches("Turn off kpti").count(), 1);
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "host-unfolded");

    // It has a quarter of the host's CPU time.
    let saving = "document.querySelector('[data-key^=\"Batch\"] td').innerText";
    let of_host = evaluate(&mut browser, saving);
    follow(&mut browser, REDIS);
    let percents = [of_host, evaluate(&mut browser, saving)].map(|it| {
        let most = it.as_str().unwrap().strip_prefix("0% to ").unwrap();
        most.trim_end_matches('%').parse::<f64>().unwrap()
    });
    assert!(
        (3.7..4.3).contains(&(percents[1] / percents[0])),
        "{percents:?}"
    );
    follow(&mut browser, "The whole host");
    follow(&mut browser, "alert(1)");
    assert_shows(
        &mut browser,
        &[
            "of its CPU time",
            "redis-server (PID 70)",
            "write()",
            "Median",
        ],
    );
    assert_escaped(&mut browser);
    assert_sound(&mut browser, "service");

    let requests: Vec<String> =
        serde_json::from_value(browser.act("requests", "").unwrap()).unwrap();
    let is_ours = |url: &String| url.starts_with(&daemon.url("")) || url == "data:,";
    assert!(requests.iter().all(is_ours), "{requests:?}");
    browser.act("scripts", "off").unwrap();
    browser.act("open", &daemon.url("")).unwrap();
    assert_shows(&mut browser, &["cost 4.0% (3.0 to 6.0)", "redis.service"]);
}

#[test]
fn the_manual_is_whole_and_fits_a_phone() {
    let daemon = TestServer::start();
    let mut browser = daemon.opened_in("chromium");
    let open = |browser: &mut Browser, path: &str| {
        let url = daemon.url(&format!("manual{path}"));
        browser.act("open", &url).unwrap()
    };
    for path in ["", "/"] {
        open(&mut browser, path);
        assert_shows(&mut browser, &["Terms"]);
    }
    assert_sound(&mut browser, "manual");
    browser.act("width", "390").unwrap();
    for path in ["/accuracy", "/fleet"] {
        open(&mut browser, path);
        let is_whole = "document.images[0].naturalWidth > 0 && document.documentElement.scrollWidth <= innerWidth";
        assert_eq!(evaluate(&mut browser, is_whole), true, "{path}");
    }
    follow(&mut browser, "shares.yml");
    assert_shows(&mut browser, &["record:"]);
    assert_eq!(open(&mut browser, "/nothing"), 404);
    assert_shows(&mut browser, &["no such page"]);
}

#[test]
fn rows_are_ranked_at_once_under_the_focus_and_keep_their_selection() {
    let daemon = TestServer::start();
    let mut browser = daemon.opened_in("chromium");
    assert_shows(&mut browser, &["Measuring."]);
    daemon.show(&mut browser, 25, with_many_services(25));
    assert_eq!(
        names_in(&mut browser, "What for"),
        json!(["kpti", "buffer_clear"])
    );

    let select = "const link = document.querySelector('tbody a');
        link.focus(); getSelection().selectAllChildren(link)";
    evaluate(&mut browser, select);
    let mut later = with_many_services(50);
    let expensive = snapshot_after(500).services[REDIS].clone();
    later.services.insert("/new".into(), expensive);
    daemon.show(&mut browser, 50, later);
    assert_eq!(names_in(&mut browser, "Who pays")[0], "/new");
    let held = "[getSelection().toString(), document.activeElement.textContent]";
    assert_eq!(evaluate(&mut browser, held), json!([REDIS, REDIS]));
}

fn assert_nothing_moves(width: &str, scrolled: u32) {
    let daemon = TestServer::start();
    daemon.publish(20, snapshot_after(20));
    let mut browser = daemon.opened_in("chromium");
    browser.act("width", width).unwrap();
    evaluate(&mut browser, &format!("scrollTo(0, {scrolled})"));
    let places = evaluate(&mut browser, PLACES);
    let long_name = format!("/system.slice/docker-{:064x}.scope", 0);
    let mut lonely = snapshot_after(30);
    lonely.services.retain(|name, _| name == REDIS);
    let crowded = with_small_writes(with_many_services(25), &long_name);
    for (seconds, snapshot) in [(25, crowded), (30, lonely)] {
        daemon.show(&mut browser, seconds, snapshot);
        assert_eq!(evaluate(&mut browser, PLACES), places, "after {seconds} s");
    }

    let address = daemon.address;
    drop(daemon);
    browser.wait_for_text(OLD).unwrap();
    let daemon = TestServer::on(TcpListener::bind(address).unwrap());
    browser.wait_for_text("has started afresh").unwrap();
    assert_eq!(evaluate(&mut browser, PLACES), places);
    daemon.show(&mut browser, 35, snapshot_after(35));
    assert_eq!(evaluate(&mut browser, PLACES), places);
}

#[test]
fn at_a_desk_nothing_moves_while_services_options_and_the_daemon_come_and_go() {
    assert_nothing_moves("1280", 0);
}

#[test]
fn on_a_phone_nothing_moves_while_services_options_and_the_daemon_come_and_go() {
    assert_nothing_moves("390", 900);
}

#[test]
fn a_long_list_that_shrinks_or_grows_above_the_reader_does_not_move_what_is_being_read() {
    let daemon = TestServer::start();
    daemon.publish(20, snapshot_after(20));
    let mut browser = daemon.opened_in("chromium");
    let section = "document.querySelector('[data-key=\"What for\"]')";
    evaluate(
        &mut browser,
        &format!("{OPEN_FOLDS}; {section}.scrollIntoView()"),
    );
    let top = format!("Math.abs({section}.getBoundingClientRect().top) < 1");
    for (seconds, snapshot) in [(25, with_many_services(25)), (30, snapshot_after(30))] {
        daemon.show(&mut browser, seconds, snapshot);
        assert_eq!(evaluate(&mut browser, &top), true, "after {seconds} s");
    }
}

fn assert_outlasts_the_daemon(program: &str) {
    let daemon = TestServer::start();
    daemon.publish(25, snapshot_after(25));
    let (mut browser, address) = (daemon.opened_in(program), daemon.address);
    let come_back = |listener, seconds, browser: &mut Browser| {
        browser.wait_for_text(OLD).unwrap();
        assert_shows(browser, &["cost 4.0% (3.0 to 6.0)", "redis.service"]);
        let daemon = TestServer::on(listener);
        daemon.show(browser, seconds, snapshot_after(seconds));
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
fn a_service_whose_bounds_reach_all_of_its_time_is_unknown_with_the_reason() {
    let mut live = live_after([(50, snapshot_after(50))]);
    live.services[0].bill.tax_seconds = Some(Estimate::new(1e-4, 1e-3, 25.0));
    let text = page::summary(&live).text();
    let row = text.lines().find(|it| it.starts_with(REDIS)).unwrap();
    assert!(
        row.contains("unknown") && row.ends_with("too few samples") && !row.contains('%'),
        "{text}"
    );
}

#[test]
fn a_pod_goes_by_its_name_as_text_on_the_page_and_in_top() {
    let (mut snapshot, service) = (snapshot_after(50), "/system.slice/redis.service");
    crate::example::identify(&mut snapshot, service, "<i>\x1b");
    let live = live_after([(50, snapshot)]);
    for subject in [CacheKey::Host, CacheKey::Service(Some(service.into()))] {
        let page = draw_page(&live, &subject);
        assert!(
            page.contains("&#60;i&#62;") && !page.contains("<i>\x1b") && !page.contains('\x1b')
        );
    }
    let text = page::summary(&live).text();
    assert!(
        text.contains(r"<i>\u{1b}/<i>") && !text.contains('\x1b'),
        "{text}"
    );
}
