use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use mitax_model::tax::snapshot::Snapshot;
use tokio::net::TcpListener;

use super::*;
use crate::example::published;
use crate::render::html::browser;
use crate::render::view::example;

fn published_ago(age: Duration) -> (watch::Sender<Recent>, Latest) {
    let interval = Duration::from_secs(1);
    let (sender, recent) = watch::channel(Recent::new(Published {
        at: Instant::now().checked_sub(age).unwrap(),
        ..Published::now(Snapshot::default(), None)
    }));
    (sender, Latest::new(recent, interval))
}

async fn statuses(latest: &Latest) -> [StatusCode; 4] {
    [
        health(State(latest.clone())).await.into_response().status(),
        scrape(State(latest.clone())).await.into_response().status(),
        show_page(State(latest.clone()))
            .await
            .into_response()
            .status(),
        show_json(State(latest.clone()))
            .await
            .into_response()
            .status(),
    ]
}

#[tokio::test]
async fn a_stale_snapshot_is_not_served_and_the_next_one_is() {
    let (sender, latest) = published_ago(GRACE_PERIOD * 2);
    assert_eq!(statuses(&latest).await, [503; 4]);
    sender.send_modify(|recent| recent.add(Published::now(Snapshot::default(), None)));
    assert_eq!(statuses(&latest).await, [200; 4]);
}

#[test]
fn each_snapshot_is_rendered_once_and_its_readers_share_the_bytes() {
    let (sender, latest) = published_ago(Duration::from_secs(1));
    let answer = |text: &str| (latest.answer(&latest.metrics, |_| Ok(text.into()))).unwrap();
    let [first, second] = ["first", "second"].map(answer);
    assert_eq!(first.as_ptr(), second.as_ptr());
    sender.send_modify(|recent| recent.add(Published::now(Snapshot::default(), None)));
    assert_eq!(answer("third"), "third");
}

#[tokio::test]
async fn the_death_of_the_measuring_thread_shows_at_once() {
    let (sender, latest) = published_ago(Duration::ZERO);
    assert_eq!(statuses(&latest).await, [200; 4]);
    drop(sender);
    assert_eq!(statuses(&latest).await, [503; 4]);
}

#[tokio::test]
async fn a_browser_shows_the_answer_and_follows_it_with_no_other_request() {
    static LOADS: AtomicUsize = AtomicUsize::new(0);
    static OTHER_REQUESTS: AtomicUsize = AtomicUsize::new(0);
    let (sender, recent) = watch::channel(Recent::new(published(example::snapshot_after(0))));
    let sender = Arc::new(sender);
    // The first load finds no figure yet, so only a refresh can show one.
    let publish_on_reload = from_fn(move |request: Request, next: Next| {
        let sender = Arc::clone(&sender);
        async move {
            if request.uri() != "/" {
                OTHER_REQUESTS.fetch_add(1, Ordering::Relaxed);
            }
            let is_reload = LOADS.fetch_add(1, Ordering::Relaxed) > 0;
            let mut response = next.run(request).await;
            if is_reload {
                // The browser would never finish.
                response.headers_mut().remove(header::REFRESH);
            } else {
                sender.send_modify(|recent| recent.add(published(example::snapshot_after(5))));
            }
            response
        }
    });
    let routes = router(recent, Duration::from_secs(300)).layer(publish_on_reload);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());

    let browse = move || browser::document_at(&url, 12_000);
    let document = tokio::task::spawn_blocking(browse).await.unwrap();
    for shown in [
        "cost <em>4.0% (3.0 to 6.0)</em> of this host's busy CPU time, priced part only.",
        "<svg",
        "/system.slice/redis.service",
        "10% (8 to 15)",
        "Last update: slower",
        "kpti turned on",
        "unpriced",
        "CVE-2017-5754",
        "This is a virtual machine",
    ] {
        assert!(document.contains(shown), "no {shown:?} in {document}");
    }
    browser::assert_escaped(&document);
    assert_eq!(OTHER_REQUESTS.load(Ordering::Relaxed), 0);
}
