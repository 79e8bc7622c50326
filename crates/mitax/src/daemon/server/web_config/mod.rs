//! Reads `--web.config.file`, in the format of Prometheus's exporter toolkit.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use axum::Router;
use axum::http::HeaderMap;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use serde::Deserialize;

use super::passwords::{self, Passwords};
use super::tls::{Tls, TlsSection};
use crate::storage;

const MAX_KIB: u64 = 1024;

const SETTABLE_HEADERS: [&str; 5] = [
    "Content-Security-Policy",
    "Strict-Transport-Security",
    "X-Content-Type-Options",
    "X-Frame-Options",
    "X-XSS-Protection",
];

#[derive(Default)]
pub struct WebConfig {
    pub(super) tls: Option<Tls>,
    pub(super) passwords: Option<Arc<Passwords>>,
    headers: HeaderMap,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map of sections")]
struct Sections {
    tls_server_config: Option<TlsSection>,
    http_server_config: Option<HttpSection>,
    basic_auth_users: Option<BTreeMap<String, String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map of HTTP settings")]
struct HttpSection {
    http2: bool,
    headers: BTreeMap<String, String>,
}

impl WebConfig {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        storage::read_text(path, MAX_KIB)
            .and_then(|text| Self::parse(&text, path.parent().unwrap_or(path)))
            .with_context(|| format!("cannot use the web config {}", path.display()))
    }

    pub(super) fn guard(&self, mut router: Router) -> Router {
        if let Some(passwords) = &self.passwords {
            router = router.layer(from_fn_with_state(passwords.clone(), passwords::require));
        }
        let headers = self.headers.clone();
        router.layer(map_response(move |mut response: Response| {
            response.headers_mut().extend(headers.clone());
            async { response }
        }))
    }

    fn parse(text: &str, directory: &Path) -> anyhow::Result<Self> {
        // Only this form refuses a user who is listed twice.
        serde_norway::from_str::<serde_norway::Value>(text)?;
        let sections = serde_norway::from_str::<Option<Sections>>(text)?.unwrap_or_default();
        let tls = sections
            .tls_server_config
            .filter(|tls| *tls != TlsSection::default());
        let users = sections.basic_auth_users.filter(|users| !users.is_empty());
        Ok(Self {
            tls: tls
                .map(|tls| Tls::new(tls, directory))
                .transpose()
                .context("tls_server_config")?,
            passwords: users
                .map(Passwords::new)
                .transpose()
                .context("basic_auth_users")?
                .map(Arc::new),
            headers: sections
                .http_server_config
                .unwrap_or_default()
                .headers()
                .context("http_server_config")?,
        })
    }
}

impl HttpSection {
    fn headers(self) -> anyhow::Result<HeaderMap> {
        ensure!(
            !self.http2,
            "http2: mitax serves HTTP/1 only; set it to false"
        );
        let mut headers = HeaderMap::new();
        for (name, value) in self.headers {
            let known = SETTABLE_HEADERS
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(&name))
                .with_context(|| format!("headers: {name:?} is not one of {SETTABLE_HEADERS:?}"))?;
            let value = value.parse().with_context(|| format!("headers: {known}"))?;
            headers.insert(known.parse::<axum::http::HeaderName>()?, value);
        }
        Ok(headers)
    }
}
