//! Makes HTTP requests to a server that the user names, with its credentials and certificates.

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use ureq::http::header::{AUTHORIZATION, COOKIE, PROXY_AUTHORIZATION};
use ureq::http::{HeaderName, HeaderValue, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

use crate::daemon::server::tls::provider;
use crate::render::prose::escaped;
use crate::storage::name_of;

const MAX_SECRET_KIB: u64 = 64;
const MAX_QUOTE_LENGTH: usize = 500;
/// A shorter word in a header is no key, and hiding it would garble the server's message.
const MIN_KEY_LENGTH: usize = 6;

type HttpHeader = (HeaderName, HeaderValue);

#[derive(clap::Args, Default)]
pub struct Access {
    /// The user name that the server wants.
    #[arg(long, value_name = "NAME", requires = "password_file")]
    user: Option<String>,
    /// A file whose first line is that user's password.
    #[arg(long, value_name = "FILE", requires = "user")]
    password_file: Option<PathBuf>,
    /// A file that holds a bearer token, of at most 64 KiB.
    #[arg(long, value_name = "FILE", conflicts_with = "user")]
    bearer_token_file: Option<PathBuf>,
    /// A header for each request, such as "X-Scope-OrgID: team-a". It can be given several times.
    #[arg(long = "header", value_name = "NAME: VALUE", value_parser = SecretParser(parse_public_header))]
    headers: Vec<HttpHeader>,
    /// A file of secret headers, one on each line, of at most 64 KiB.
    #[arg(long, value_name = "FILE")]
    header_file: Option<PathBuf>,
    /// Trust these certificates, in PEM, and not the system's.
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

pub struct HttpClient {
    pub url: String,
    agent: Agent,
    headers: Vec<HttpHeader>,
    /// The secrets are sorted longest first, since one may contain another.
    secrets: Vec<String>,
}

impl Access {
    /// Makes a client for `url`, which must come from [`parse_url`].
    pub fn to(&self, url: &str, timeout: Duration) -> anyhow::Result<HttpClient> {
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
        if url.starts_with("https:") {
            tls = tls.root_certs(self.roots()?);
        }
        // Requests go to this address and to no other.
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .max_idle_connections(0)
            .http_status_as_error(false)
            .tls_config(tls.build())
            .timeout_global(Some(timeout));
        let (headers, secrets) = self.headers()?;
        Ok(HttpClient {
            url: url.to_owned(),
            agent: config.build().into(),
            headers,
            secrets,
        })
    }

    pub fn has_credentials(&self) -> bool {
        self.password_file.is_some()
            || self.bearer_token_file.is_some()
            || self.header_file.is_some()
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

    /// Returns the headers of each request, and the secrets in them.
    fn headers(&self) -> anyhow::Result<(Vec<HttpHeader>, Vec<String>)> {
        let (mut headers, mut secrets) = (Vec::new(), Vec::new());
        let first_line = |text: String| text.lines().next().unwrap_or_default().to_owned();
        if let Some((user, path)) = self.user.as_ref().zip(self.password_file.as_ref()) {
            let password = first_line(read_secret(path, "password")?);
            let encoded = BASE64_STANDARD.encode(format!("{user}:{password}"));
            headers.push((AUTHORIZATION, format!("Basic {encoded}").try_into()?));
            secrets.extend([encoded, password]);
        }
        if let Some(path) = &self.bearer_token_file {
            let token = read_secret(path, "token")?.trim().to_owned();
            ensure!(
                !token.is_empty() && token.chars().all(|it| it.is_ascii_graphic()),
                "{} must hold one token and nothing else",
                name_of(path)
            );
            headers.push((AUTHORIZATION, format!("Bearer {token}").try_into()?));
            secrets.push(token);
        }
        let mut extra = self.headers.clone();
        if let Some(path) = &self.header_file {
            for (number, line) in (1..).zip(read_secret(path, "headers")?.lines()) {
                if !line.trim().is_empty() {
                    let place = || format!("line {number} of {}", name_of(path));
                    extra.push(parse_header(line).with_context(place)?);
                }
            }
        }
        for (_, value) in &extra {
            let words = value.to_str()?.split_whitespace();
            secrets.extend(
                words
                    .filter(|it| it.len() >= MIN_KEY_LENGTH)
                    .map(str::to_owned),
            );
        }
        headers.extend(extra);
        ensure!(
            headers.iter().filter(|it| it.0 == AUTHORIZATION).count() <= 1,
            "give only one of a password, a token and an Authorization header"
        );
        secrets.retain(|it| !it.is_empty());
        secrets.sort_by_key(|it| Reverse(it.len()));
        Ok((headers, secrets))
    }
}

impl HttpClient {
    pub fn get(&self, path: &str) -> RequestBuilder<WithoutBody> {
        let request = self.agent.get(format!("{}{path}", self.url));
        self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        })
    }

    /// Redacts and shortens a server's text for an error. A proxy may echo the credentials that it
    /// got.
    pub fn quote(&self, text: &str) -> String {
        let hide = |text: String, secret: &String| text.replace(secret, "[hidden]");
        let text = self.secrets.iter().fold(text.trim().to_owned(), hide);
        escaped(&text.chars().take(MAX_QUOTE_LENGTH).collect::<String>())
    }
}

/// Parses an argument that may hold a secret. clap's own error would repeat the argument.
#[derive(Clone)]
pub struct SecretParser<Value>(pub fn(&str) -> anyhow::Result<Value>);

impl<Value: Clone + Send + Sync + 'static> TypedValueParser for SecretParser<Value> {
    type Value = Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Value, clap::Error> {
        self.0(&text.to_string_lossy()).map_err(|error| {
            let name = argument.map(ToString::to_string).unwrap_or_default();
            let message = format!(
                "invalid value for '{name}': {}",
                escaped(&error.to_string())
            );
            command.clone().error(ErrorKind::ValueValidation, message)
        })
    }
}

fn read_secret(path: &Path, what: &str) -> anyhow::Result<String> {
    let read = || {
        let text = io::read_to_string(File::open(path)?.take((MAX_SECRET_KIB << 10) + 1))?;
        ensure!(
            text.len() as u64 <= MAX_SECRET_KIB << 10,
            "it is over {MAX_SECRET_KIB} KiB"
        );
        let text = text.trim_start_matches('\u{feff}');
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    };
    read().with_context(|| format!("cannot read the {what} in {}", name_of(path)))
}

fn parse_header(text: &str) -> anyhow::Result<HttpHeader> {
    let parsed = || {
        let (name, value) = text.split_once(':').filter(|_| text.is_ascii())?;
        Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
    };
    parsed().context("expected a header in ASCII, such as \"X-Scope-OrgID: team-a\"")
}

fn parse_public_header(text: &str) -> anyhow::Result<HttpHeader> {
    let header = parse_header(text)?;
    ensure!(
        ![AUTHORIZATION, PROXY_AUTHORIZATION, COOKIE].contains(&header.0),
        "other users can read an argument, so give credentials in --bearer-token-file or --header-file"
    );
    Ok(header)
}

/// Checks a server's URL, and returns it with no slash at its end.
pub fn parse_url(text: &str) -> anyhow::Result<String> {
    let url: Uri = text.trim().parse()?;
    ensure!(
        matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none(),
        "expected an address such as http://127.0.0.1:9090"
    );
    // A password in the URL would show in `ps`, in messages and in reports.
    ensure!(
        url.authority().is_some_and(|it| !it.as_str().contains('@')),
        "give the user and the password as --user and --password-file"
    );
    Ok(url.to_string().trim_end_matches('/').to_owned())
}
