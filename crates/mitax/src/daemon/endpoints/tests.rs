use mitax_model::tax::snapshot::Snapshot;

use super::*;

fn published_ago(age: Duration) -> (watch::Sender<Recent>, Latest) {
    let interval = Duration::from_secs(1);
    let (sender, recent) = watch::channel(Recent::new(Published {
        at: Instant::now().checked_sub(age).unwrap(),
        ..Published::now(Snapshot::default(), None)
    }));
    (sender, Latest::new(recent, interval, f64::INFINITY))
}

async fn statuses(latest: &Latest) -> [StatusCode; 4] {
    let state = || State(latest.clone());
    let answers = [
        health(state()).await.into_response(),
        scrape(state(), HeaderMap::new()).await.into_response(),
        show_page(state(), RawQuery(None)).await,
        show_json(state()).await.into_response(),
    ];
    answers.map(|it| it.status())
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
    let answer = |name: &str| latest.answer(CacheKey::Service(Some(name.into()))).unwrap();
    let [first, second] = ["/unknown", "/unheard-of"].map(answer);
    assert_eq!(first.as_ptr(), second.as_ptr());
    sender.send_modify(|recent| recent.add(Published::now(Snapshot::default(), None)));
    assert_ne!(answer("/unknown").as_ptr(), first.as_ptr());
}

#[test]
fn a_view_that_is_expensive_for_its_share_outlasts_its_snapshot_but_a_scrape_never_does() {
    let (sender, mut latest) = published_ago(Duration::from_secs(1));
    latest.view_share = 1e-9;
    let answers = || [CacheKey::Host, CacheKey::Metrics].map(|it| latest.answer(it).unwrap());
    let next = || sender.send_modify(|it| it.add(Published::now(Snapshot::default(), None)));
    let [page, scrape] = answers();
    next();
    let [same_page, new_scrape] = answers();
    assert_eq!(same_page.as_ptr(), page.as_ptr());
    assert_ne!(new_scrape.as_ptr(), scrape.as_ptr());

    // Views that are made later show the same figures, so they must not put off new ones.
    let pause = || latest.rendered.lock().unwrap().views_last.unwrap();
    let (made_at, _) = pause();
    latest.answer(CacheKey::Json).unwrap();
    assert_eq!(pause(), (made_at, MAX_VIEW_PAUSE));

    latest.rendered.lock().unwrap().views_last = Some((made_at, Duration::ZERO));
    next();
    assert_ne!(answers()[0].as_ptr(), page.as_ptr());
}

#[test]
fn a_view_is_not_charged_for_time_off_the_cpu() {
    let (started, wait) = (cpu_time(), Duration::from_millis(300));
    std::thread::sleep(wait);
    let charged = cpu_time().saturating_sub(started);
    assert!(
        Duration::ZERO < charged && charged < wait / 3,
        "{charged:?}"
    );
}

#[tokio::test]
async fn the_death_of_the_measuring_thread_shows_at_once() {
    let (sender, latest) = published_ago(Duration::ZERO);
    assert_eq!(statuses(&latest).await, [200; 4]);
    drop(sender);
    assert_eq!(statuses(&latest).await, [503; 4]);
}

#[tokio::test]
async fn a_scrape_is_gzipped_for_a_client_that_asks_and_follows_the_snapshot() {
    let (sender, latest) = published_ago(Duration::from_secs(1));
    latest.answer(CacheKey::GzippedMetrics).unwrap();
    sender.send_modify(|it| it.add(Published::now(crate::example::snapshot(), None)));
    let request = HeaderMap::from_iter([(header::ACCEPT_ENCODING, "gzip".parse().unwrap())]);
    let answer = scrape(State(latest), request).await.into_response();
    assert_eq!(answer.headers()[header::CONTENT_ENCODING], "gzip");
    let body = axum::body::to_bytes(answer.into_body(), usize::MAX).await;
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(&*body.unwrap()));
    assert!(text.unwrap().contains("\nmitax_cpus 4"));
}
