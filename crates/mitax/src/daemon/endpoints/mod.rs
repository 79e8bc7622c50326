//! The daemon's endpoints. They read the latest snapshot, and never start a measurement.

#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use tokio::sync::watch;

use crate::render::html::page;
use crate::render::view::{Live, Recent};
use crate::render::{Published, metrics};

/// Enough for a calibration on a loaded host not to look like a hang.
const GRACE_PERIOD: Duration = Duration::from_secs(30);

pub const LIVE_PATH: &str = "/live.json";

/// The measuring thread holds the sender of `recent`, so the channel closes when it dies.
pub fn router(recent: watch::Receiver<Recent>, interval: Duration) -> Router {
    Router::new()
        .route("/", get(show_page))
        .route(LIVE_PATH, get(show_json))
        .route("/metrics", get(scrape))
        .route("/healthz", get(health))
        .with_state(Latest::new(recent, interval))
}

#[derive(Clone)]
struct Latest {
    recent: watch::Receiver<Recent>,
    interval: Duration,
    metrics: Answer,
    page: Answer,
    json: Answer,
}

/// The last one rendered, and of which snapshot. All who ask share its bytes, however slowly they read.
type Answer = Arc<Mutex<Option<(Instant, Bytes)>>>;

type Unhealthy = (StatusCode, String);

impl Latest {
    fn new(recent: watch::Receiver<Recent>, interval: Duration) -> Self {
        Self {
            recent,
            interval,
            metrics: Answer::default(),
            page: Answer::default(),
            json: Answer::default(),
        }
    }

    fn answer(
        &self,
        kept: &Answer,
        render: impl FnOnce(&Published) -> Result<String, Unhealthy>,
    ) -> Result<Bytes, Unhealthy> {
        let published = self.fresh()?;
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bytes)) = kept.as_ref().filter(|(at, _)| *at == published.at) {
            return Ok(bytes.clone());
        }
        let bytes = Bytes::from(render(&published)?.into_bytes().into_boxed_slice());
        *kept = Some((published.at, bytes.clone()));
        Ok(bytes)
    }

    fn live(&self) -> Live {
        // The measuring thread waits for as long as this is borrowed.
        let recent = self.recent.borrow().clone();
        recent.live()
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

/// Frozen counters would read as a tax of zero, so an unhealthy daemon fails the scrape.
async fn scrape(State(latest): State<Latest>) -> Result<impl IntoResponse, Unhealthy> {
    let text = latest.answer(&latest.metrics, |published| Ok(metrics::render(published)))?;
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
}

async fn health(State(latest): State<Latest>) -> Result<&'static str, Unhealthy> {
    latest.fresh().map(|_| "ok\n")
}

/// The refresh is a header, so that a failure is retried too and a saved page stays as it was.
async fn show_page(State(latest): State<Latest>) -> impl IntoResponse {
    let page = latest.answer(&latest.page, |_| {
        page::render(&latest.live()).map_err(internal)
    });
    let headers = [(header::REFRESH, "5"), (header::CACHE_CONTROL, "no-store")];
    (headers, page.map(Html))
}

async fn show_json(State(latest): State<Latest>) -> Result<impl IntoResponse, Unhealthy> {
    let json = latest.answer(&latest.json, |_| {
        serde_json::to_string(&latest.live()).map_err(internal)
    })?;
    Ok(([(header::CONTENT_TYPE, "application/json")], json))
}

fn internal(error: impl std::fmt::Display) -> Unhealthy {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n"))
}
