//! Reads a running daemon's view over HTTP.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use ureq::http::StatusCode;

use crate::commands::http::{Access, HttpClient, parse_url};
use crate::daemon::endpoints::LIVE_PATH;
use crate::daemon::server::listen_address;
use crate::render::prose::escaped;
use crate::render::view::{FORMAT, KIND, Live};
use crate::storage::Header;

const TIMEOUT: Duration = Duration::from_secs(10);
/// This limit is enough for as many services as the config allows.
const MAX_MIB: u64 = 32;
const FOR_TLS: &str = "give --daemon https://HOST:PORT";

#[derive(Clone)]
pub enum Address {
    Url(String),
    Plain(SocketAddr),
}

pub fn parse_address(text: &str) -> anyhow::Result<Address> {
    if text.contains("://") {
        return parse_url(text).map(Address::Url);
    }
    listen_address(text)
        .map(Address::Plain)
        .map_err(anyhow::Error::msg)
}

pub fn at(address: Address, access: &Access) -> anyhow::Result<HttpClient> {
    let url = match address {
        Address::Url(url) => url,
        Address::Plain(mut address) => {
            // `:PORT` is this host.
            if address.ip().is_unspecified() {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            ensure!(
                address.ip().is_loopback() || !access.has_credentials(),
                "the password or token would travel in clear: begin --daemon with https://, or with http:// to allow that"
            );
            format!("http://{address}")
        }
    };
    access.to(&url, TIMEOUT)
}

pub fn read(daemon: &HttpClient) -> anyhow::Result<Live> {
    let address = daemon.url.trim_start_matches("http://");
    fetch(daemon)
        .and_then(|body| parse(&body))
        .with_context(|| format!("cannot read the daemon at {address}"))
}

fn fetch(daemon: &HttpClient) -> anyhow::Result<Vec<u8>> {
    let mut response = daemon.get(LIVE_PATH).call().map_err(explained)?;
    let reader = response.body_mut().with_config().limit(MAX_MIB << 20);
    let body = reader.read_to_vec()?;
    match response.status() {
        StatusCode::OK => Ok(body),
        StatusCode::UNAUTHORIZED => {
            bail!("it wants a password, or another one: give --user and --password-file")
        }
        StatusCode::BAD_REQUEST => bail!("it may want TLS: {FOR_TLS}"),
        StatusCode::SERVICE_UNAVAILABLE => {
            bail!("{}", daemon.quote(&String::from_utf8_lossy(&body)))
        }
        status => bail!("it answers {status}: is it mitax?"),
    }
}

pub fn is_absent(error: &anyhow::Error) -> bool {
    error.downcast_ref() == Some(&ErrorKind::ConnectionRefused)
}

fn explained(error: ureq::Error) -> anyhow::Error {
    match error {
        ureq::Error::Io(cause) => match cause.kind() {
            kind @ ErrorKind::ConnectionRefused => anyhow::Error::msg(kind),
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
                anyhow!("it hung up, and may want TLS: {FOR_TLS}")
            }
            _ => cause.into(),
        },
        ureq::Error::Protocol(_) => anyhow!("its answer is not HTTP, and may be TLS: {FOR_TLS}"),
        ureq::Error::Timeout(_) => anyhow!("no answer in {} s", TIMEOUT.as_secs()),
        other => other.into(),
    }
}

fn parse(body: &[u8]) -> anyhow::Result<Live> {
    let header = serde_json::from_slice::<Header>(body).ok();
    let format = header
        .filter(|header| header.kind == KIND)
        .context("its answer is not mitax's")?
        .format;
    ensure!(
        format == FORMAT,
        "it serves format {format}, and this mitax reads format {FORMAT}: use the daemon's own binary"
    );
    serde_json::from_slice(body)
        .map_err(|error| anyhow!("it may be a newer mitax: {}", escaped(&error.to_string())))
}
