//! The daemon's endpoints. They read the latest snapshot, and never start a measurement.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use mitax_model::snapshot::Snapshot;
use tokio::sync::watch;

use crate::metrics;

/// Enough for a calibration on a loaded host not to look like a hang.
const GRACE: Duration = Duration::from_secs(30);

const INDEX: &str = "/metrics  what CPU mitigations cost this host, for Prometheus\n\
                     /healthz  whether mitax is measuring\n";

/// Takes the forms that Prometheus's exporters take: `HOST:PORT` and `:PORT`.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let default_host = if text.starts_with(':') { "0.0.0.0" } else { "" };
    let found = format!("{default_host}{text}").to_socket_addrs();
    // IPv4 sorts first, so `localhost` means the same on every host.
    found.ok().and_then(Iterator::min).ok_or_else(|| {
        "expected an address and a port, such as 127.0.0.1:15753, [::1]:15753 or :15753".into()
    })
}

pub struct Published {
    snapshot: Snapshot,
    at: Instant,
}

impl Published {
    pub fn now(snapshot: Snapshot) -> Self {
        Self {
            snapshot,
            at: Instant::now(),
        }
    }
}

/// The measuring thread holds the sender of `published`, so the channel closes when it dies.
pub fn router(published: watch::Receiver<Published>, interval: Duration) -> Router {
    Router::new()
        .route("/", get(INDEX))
        .route("/metrics", get(scrape))
        .route("/healthz", get(health))
        .with_state(Latest {
            published,
            interval,
        })
}

#[derive(Clone)]
struct Latest {
    published: watch::Receiver<Published>,
    interval: Duration,
}

type Unhealthy = (StatusCode, String);

impl Latest {
    fn fresh(&self) -> Result<watch::Ref<'_, Published>, Unhealthy> {
        let unhealthy = |why| Err((StatusCode::SERVICE_UNAVAILABLE, why));
        if self.published.has_changed().is_err() {
            return unhealthy("measuring has stopped: see the log, and restart mitax\n".into());
        }
        let published = self.published.borrow();
        let age = published.at.elapsed();
        if age > self.interval + GRACE {
            let seconds = age.as_secs();
            return unhealthy(format!("no measurement for {seconds} s: see the log\n"));
        }
        Ok(published)
    }
}

/// Frozen counters would read as a tax of zero, so an unhealthy daemon fails the scrape.
async fn scrape(State(latest): State<Latest>) -> Result<impl IntoResponse, Unhealthy> {
    let text = metrics::render(&latest.fresh()?.snapshot);
    Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text))
}

async fn health(State(latest): State<Latest>) -> Result<&'static str, Unhealthy> {
    latest.fresh().map(|_| "ok\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn published_ago(age: Duration) -> (watch::Sender<Published>, Latest) {
        let interval = Duration::from_secs(1);
        let (sender, published) = watch::channel(Published {
            snapshot: Snapshot::default(),
            at: Instant::now().checked_sub(age).unwrap(),
        });
        let latest = Latest {
            published,
            interval,
        };
        (sender, latest)
    }

    async fn statuses(latest: &Latest) -> [StatusCode; 2] {
        [
            health(State(latest.clone())).await.into_response().status(),
            scrape(State(latest.clone())).await.into_response().status(),
        ]
    }

    #[tokio::test]
    async fn a_stale_snapshot_is_not_served_and_the_next_one_is() {
        let (sender, latest) = published_ago(GRACE * 2);
        assert_eq!(statuses(&latest).await, [503, 503]);
        sender.send_replace(Published::now(Snapshot::default()));
        assert_eq!(statuses(&latest).await, [200, 200]);
    }

    #[tokio::test]
    async fn the_death_of_the_measuring_thread_shows_at_once() {
        let (sender, latest) = published_ago(Duration::ZERO);
        assert_eq!(statuses(&latest).await, [200, 200]);
        drop(sender);
        assert_eq!(statuses(&latest).await, [503, 503]);
    }

    #[test]
    fn addresses_are_spelled_as_for_other_exporters() {
        let read = |text| listen_address(text).map(|address| address.to_string());
        assert_eq!(read(":9100").unwrap(), "0.0.0.0:9100");
        assert_eq!(read("localhost:9100").unwrap(), "127.0.0.1:9100");
        assert_eq!(read("[::1]:9100").unwrap(), "[::1]:9100");
        assert!(read("9100").is_err());
    }
}
