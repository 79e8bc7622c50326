//! Accepts connections for the endpoints, within fixed limits, behind TLS and passwords if asked.

mod credentials;
pub mod gzip;
mod listener;
mod passwords;
pub mod tls;
mod web_config;

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::anyhow;
use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tracing::{debug, info, warn};

pub use self::listener::listen_address;
use self::tls::Tls;
pub use self::web_config::WebConfig;

const MAX_CONNECTIONS: usize = 256;
const MAX_HEADER_BYTES: usize = 16 * 1024;
/// At most this much is encrypted ahead of a client that does not read.
const MAX_TLS_BYTES: usize = 16 * 1024;
/// This timeout applies to the TLS handshake, and again to the headers.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Server {
    listener: TcpListener,
    router: Router,
    tls: Option<Tls>,
    /// The connections are in order of age, the oldest first.
    connections: VecDeque<JoinHandle<()>>,
}

impl Server {
    pub fn bind(address: SocketAddr) -> anyhow::Result<Self> {
        let listener = listener::bind(address).map_err(|cause| {
            let advice = match cause.kind() {
                ErrorKind::AddrInUse => "stop what listens there, or choose another",
                _ => "choose another",
            };
            anyhow!("cannot listen on {address}: {cause}; {advice} with --web.listen-address")
        })?;
        Ok(Self {
            listener,
            router: Router::new(),
            tls: None,
            connections: VecDeque::new(),
        })
    }

    /// Sets the routes, TLS and passwords for the connections that come from now on.
    pub fn configure(&mut self, endpoints: Router, web: WebConfig) -> anyhow::Result<()> {
        let address = self.listener.local_addr()?;
        let (tls, passwords) = (web.tls.is_some(), web.passwords.is_some());
        info!(%address, tls, passwords, version = env!("CARGO_PKG_VERSION"), "listening");
        if passwords && !tls && !address.ip().is_loopback() {
            warn!("passwords cross the network in the clear: add a tls_server_config");
        }
        self.router = web.guard(endpoints);
        self.tls = web.tls;
        Ok(())
    }

    /// Takes one connection, and serves it in the background. Cancelling this loses none.
    pub async fn accept(&mut self) {
        let (stream, peer) = Listener::accept(&mut self.listener).await;
        self.connections.retain(|task| !task.is_finished());
        // Turning the newest away would let slow clients lock Prometheus out.
        if self.connections.len() >= MAX_CONNECTIONS
            && let Some(oldest) = self.connections.pop_front()
        {
            oldest.abort();
        }
        let tls = self.tls.as_mut().map(Tls::acceptor);
        let serving = timeout(CONNECTION_TIMEOUT, serve(stream, tls, self.router.clone()));
        self.connections.push_back(tokio::spawn(async move {
            if let Err(cause) = serving.await.unwrap_or_else(|late| Err(late.into())) {
                debug!(%peer, %cause, "a connection failed");
            }
        }));
    }
}

async fn serve(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router) -> anyhow::Result<()> {
    match tls {
        Some(tls) => {
            let accepted = tls.accept_with(stream, |it| it.set_buffer_limit(Some(MAX_TLS_BYTES)));
            answer(timeout(HANDSHAKE_TIMEOUT, accepted).await??, router).await
        }
        None => answer(stream, router).await,
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, router: Router) -> anyhow::Result<()> {
    Ok(http1::Builder::new()
        // With no keep-alive, one deadline bounds everything, and a revoked credential ends at
        // once.
        .keep_alive(false)
        .max_header_size(MAX_HEADER_BYTES)
        .max_buf_size(2 * MAX_HEADER_BYTES)
        // Without vectored writes, each connection could get a copy of its answer.
        .writev(true)
        .timer(TokioTimer::new())
        .header_read_timeout(HANDSHAKE_TIMEOUT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
        .await?)
}
