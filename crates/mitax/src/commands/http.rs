//! How the commands reach a server that the user names.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

use crate::daemon::server::tls::provider;
use crate::storage::name_of;

#[derive(clap::Args, Default)]
pub struct Access {
    /// The user name that the server wants.
    #[arg(long, value_name = "NAME", requires = "password_file")]
    user: Option<String>,
    /// A file whose first line is that user's password.
    #[arg(long, value_name = "FILE", requires = "user")]
    password_file: Option<PathBuf>,
    /// Trust these certificates, in PEM, and not the system's.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub struct Server {
    pub url: String,
    agent: Agent,
    authorization: Option<String>,
}

impl Access {
    /// `url` has been through [`parse_url`].
    pub fn to(&self, url: &str, timeout: Duration) -> anyhow::Result<Server> {
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
        if url.starts_with("https:") {
            tls = tls.root_certs(self.roots()?);
        }
        // Requests go to this address and to no other.
        let config = (Agent::config_builder().proxy(None).max_redirects(0))
            .max_idle_connections(0)
            .http_status_as_error(false)
            .tls_config(tls.build())
            .timeout_global(Some(timeout));
        Ok(Server {
            url: url.to_owned(),
            agent: config.build().into(),
            authorization: self.authorization()?,
        })
    }

    pub fn has_password(&self) -> bool {
        self.password_file.is_some()
    }

    fn roots(&self) -> anyhow::Result<RootCerts> {
        let found = match &self.ca_file {
            Some(path) => rustls_native_certs::load_certs_from_paths(Some(path), None),
            None => rustls_native_certs::load_native_certs(),
        };
        let place = self
            .ca_file
            .as_deref()
            .map_or("the system's store: give --ca-file".to_owned(), name_of);
        ensure!(
            !found.certs.is_empty(),
            "cannot read a certificate from {place}"
        );
        Ok(found
            .certs
            .iter()
            .map(|it| Certificate::from_der(it).to_owned())
            .into())
    }

    fn authorization(&self) -> anyhow::Result<Option<String>> {
        let Some((user, path)) = self.user.as_ref().zip(self.password_file.as_ref()) else {
            return Ok(None);
        };
        let text = fs::read_to_string(path)
            .with_context(|| format!("cannot read the password in {}", name_of(path)))?;
        let password = text
            .trim_start_matches('\u{feff}')
            .lines()
            .next()
            .unwrap_or_default();
        Ok(Some(format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{user}:{password}"))
        )))
    }
}

impl Server {
    pub fn get(&self, path: &str) -> RequestBuilder<WithoutBody> {
        let request = self.agent.get(format!("{}{path}", self.url));
        (self.authorization.iter()).fold(request, |request, it| request.header("authorization", it))
    }
}

/// With no slash at its end.
pub fn parse_url(text: &str) -> anyhow::Result<String> {
    let url: Uri = text.trim().parse()?;
    ensure!(
        matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none(),
        "expected an address such as http://127.0.0.1:9090"
    );
    // It would show in `ps`, in messages and in reports.
    ensure!(
        url.authority().is_some_and(|it| !it.as_str().contains('@')),
        "give the user and the password as --user and --password-file"
    );
    Ok(url.to_string().trim_end_matches('/').to_owned())
}
