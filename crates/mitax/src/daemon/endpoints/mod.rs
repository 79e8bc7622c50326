//! Answers the daemon's HTTP routes. They read the latest snapshot, and never start a measurement.

#[cfg(test)]
mod page_tests;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use nix::time::ClockId;
use tokio::sync::watch;

use super::server::gzip;
use crate::render::document::html::{LivePage, SCRIPT};
use crate::render::view::{Live, Recent, page};
use crate::render::{Published, manual, metrics};

/// A snapshot may be this late, so that a calibration on a loaded host does not look like a hang.
const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// The page and `top` may take this share of one CPU, however many watch. With many services they
/// refresh less often.
pub const VIEW_SHARE: f64 = 0.0005;
const MAX_VIEW_PAUSE: Duration = Duration::from_secs(60);

pub const LIVE_PATH: &str = "/live.json";

/// Builds the routes. The measuring thread holds the sender of `recent`, which closes if it dies.
pub fn router(recent: watch::Receiver<Recent>, interval: Duration, view_share: f64) -> Router {
    Router::new()
        .route("/", get(show_page))
        .route("/live.js", get(script))
        .route("/manual", get(Redirect::temporary("manual/guide")))
        .route("/manual/", get(Redirect::temporary("guide")))
        .route("/manual/{*name}", get(show_manual))
        .route(LIVE_PATH, get(show_json))
        .route("/metrics", get(scrape))
        .route("/healthz", get(health))
        .with_state(Latest::new(recent, interval, view_share))
}

#[derive(Clone)]
struct Latest {
    recent: watch::Receiver<Recent>,
    interval: Duration,
    view_share: f64,
    rendered: Arc<Mutex<Rendered>>,
}

/// The cached answers for one snapshot. All clients share their bytes, however slowly they read.
#[derive(Default)]
struct Rendered {
    at: Option<Instant>,
    live: Option<Arc<Live>>,
    answers: HashMap<CacheKey, Bytes>,
    /// The time when `live` was made, and how long it and its views stay cached.
    views_last: Option<(Instant, Duration)>,
}

impl Rendered {
    fn move_on_to(&mut self, at: Instant) {
        if self.at.replace(at) == Some(at) {
            return;
        }
        self.answers.remove(&CacheKey::Metrics);
        self.answers.remove(&CacheKey::GzippedMetrics);
        if self
            .views_last
            .is_none_or(|(made_at, pause)| made_at.elapsed() >= pause)
        {
            (self.live, self.answers, self.views_last) = Default::default();
        }
    }

    fn charge_for_a_view(&mut self, cpu_time: Duration, share: f64) {
        let (_, pause) = self
            .views_last
            .get_or_insert((Instant::now(), Duration::ZERO));
        *pause = (*pause + cpu_time.div_f64(share)).min(MAX_VIEW_PAUSE);
    }
}

#[derive(PartialEq, Eq, Hash)]
enum CacheKey {
    Metrics,
    GzippedMetrics,
    Json,
    Host,
    /// All names that no service has share `None`, so that asking for them takes no memory.
    Service(Option<String>),
}

type Unhealthy = (StatusCode, String);

impl Latest {
    fn new(recent: watch::Receiver<Recent>, interval: Duration, view_share: f64) -> Self {
        Self {
            recent,
            interval,
            view_share,
            rendered: Arc::default(),
        }
    }

    fn answer(&self, mut cache_key: CacheKey) -> Result<Bytes, Unhealthy> {
        let published = self.fresh()?;
        let mut rendered = self.rendered.lock().unwrap_or_else(PoisonError::into_inner);
        rendered.move_on_to(published.at);
        if let CacheKey::Service(name) = &mut cache_key {
            name.take_if(|it| !published.snapshot.services.contains_key(it));
        }
        if let Some(bytes) = rendered.answers.get(&cache_key) {
            return Ok(bytes.clone());
        }
        let started = cpu_time();
        // The measuring thread waits for as long as this is borrowed.
        let recent = self.recent.borrow().clone();
        let mut live = || Arc::clone(rendered.live.get_or_insert_with(|| Arc::new(recent.live())));
        let text = match &cache_key {
            CacheKey::Metrics | CacheKey::GzippedMetrics => metrics::render(&recent),
            CacheKey::Json => serde_json::to_string(&*live()).map_err(internal)?,
            CacheKey::Host | CacheKey::Service(_) => draw_page(&live(), &cache_key),
        };
        if !matches!(cache_key, CacheKey::Metrics | CacheKey::GzippedMetrics) {
            rendered.charge_for_a_view(cpu_time().saturating_sub(started), self.view_share);
        }
        let bytes = match cache_key {
            CacheKey::GzippedMetrics => gzip::compress(text.as_bytes()).map_err(internal)?,
            _ => text.into_bytes(),
        };
        let bytes = Bytes::from(bytes.into_boxed_slice());
        rendered.answers.insert(cache_key, bytes.clone());
        Ok(bytes)
    }

    fn fresh(&self) -> Result<Arc<Published>, Unhealthy> {
        let unhealthy = |why| Err((StatusCode::SERVICE_UNAVAILABLE, why));
        if self.recent.has_changed().is_err() {
            return unhealthy("measuring has stopped: see the log, and restart mitax\n".into());
        }
        let published = self.recent.borrow().latest();
        let age = published.at.elapsed();
        if age > self.interval + GRACE_PERIOD {
            let seconds = age.as_secs();
            return unhealthy(format!("no measurement for {seconds} s: see the log\n"));
        }
        Ok(published)
    }
}

/// Returns this thread's CPU time. On a busy host, wall time would include its waits for a CPU.
fn cpu_time() -> Duration {
    let used = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    used.map_or(Duration::ZERO, Duration::from)
}

fn draw_page(live: &Live, cache_key: &CacheKey) -> String {
    let document = match cache_key {
        CacheKey::Service(name) => page::of_service(live, name.as_deref()),
        _ => page::of_host(live),
    };
    let page = LivePage {
        document,
        is_home: *cache_key == CacheKey::Host,
        has_figures: !live.is_measuring(),
    };
    page.to_string()
}

/// Serves the metrics. Frozen counters would read as a tax of zero, so an unhealthy daemon fails.
async fn scrape(
    State(latest): State<Latest>,
    request: HeaderMap,
) -> Result<impl IntoResponse, Unhealthy> {
    let (cache_key, encoding) = if gzip::is_accepted(&request) {
        (
            CacheKey::GzippedMetrics,
            Some([(header::CONTENT_ENCODING, "gzip")]),
        )
    } else {
        (CacheKey::Metrics, None)
    };
    let headers = [
        (header::CONTENT_TYPE, metrics::CONTENT_TYPE),
        (header::VARY, "accept-encoding"),
    ];
    Ok((headers, encoding, latest.answer(cache_key)?))
}

async fn health(State(latest): State<Latest>) -> Result<&'static str, Unhealthy> {
    latest.fresh().map(|_| "ok\n")
}

async fn show_page(State(latest): State<Latest>, RawQuery(query): RawQuery) -> Response {
    let query = query.unwrap_or_default();
    let service = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == page::SERVICE);
    match latest.answer(service.map_or(CacheKey::Host, |(_, name)| {
        CacheKey::Service(Some(name.into()))
    })) {
        Ok(page) => ([(header::CACHE_CONTROL, "no-store")], Html(page)).into_response(),
        // This answer has no script to try again.
        Err(unhealthy) => ([(header::REFRESH, "5")], unhealthy).into_response(),
    }
}

async fn script() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/javascript")], SCRIPT)
}

async fn show_manual(Path(name): Path<String>) -> impl IntoResponse {
    let found =
        manual::find(&name).map(|(kind, content)| ([(header::CONTENT_TYPE, kind)], content));
    found.ok_or((
        StatusCode::NOT_FOUND,
        "The manual has no such page. It starts at /manual.\n",
    ))
}

async fn show_json(State(latest): State<Latest>) -> Result<impl IntoResponse, Unhealthy> {
    let json = latest.answer(CacheKey::Json)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

fn internal(error: impl std::fmt::Display) -> Unhealthy {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n"))
}
