//! Sets up TLS from `tls_server_config`, and reads its files again when a renewal changes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::server::danger::ClientCertVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, version};
use tracing::{info, warn};

use crate::storage;

const MAX_KIB: u64 = 1024;

/// An empty string means that the key is not set, as it does for other exporters.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map of TLS settings")]
pub struct TlsSection {
    cert: String,
    cert_file: String,
    key: String,
    key_file: String,
    client_ca: String,
    client_ca_file: String,
    client_auth_type: ClientAuth,
    min_version: Option<Version>,
    max_version: Option<Version>,
    /// The names of the files are relative to this.
    #[serde(skip)]
    directory: PathBuf,
}

/// Go's other two policies take a certificate without checking it, which admits anyone.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
enum ClientAuth {
    #[default]
    #[serde(alias = "")]
    NoClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Version {
    Tls12,
    Tls13,
}

pub struct Tls {
    source: TlsSection,
    modified: [Option<SystemTime>; 3],
    acceptor: TlsAcceptor,
}

impl Tls {
    pub fn new(mut source: TlsSection, directory: &Path) -> anyhow::Result<Self> {
        directory.clone_into(&mut source.directory);
        Ok(Self {
            modified: source.modified(),
            acceptor: source.acceptor()?,
            source,
        })
    }

    pub fn acceptor(&mut self) -> TlsAcceptor {
        let modified = self.source.modified();
        if std::mem::replace(&mut self.modified, modified) != modified {
            match self.source.acceptor() {
                Ok(renewed) => {
                    info!("the TLS files have changed, and are in use");
                    self.acceptor = renewed;
                }
                Err(cause) => warn!(cause = format!("{cause:#}"), "keeping the old TLS files"),
            }
        }
        self.acceptor.clone()
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but is a far smaller build"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

impl TlsSection {
    fn modified(&self) -> [Option<SystemTime>; 3] {
        [&self.cert_file, &self.key_file, &self.client_ca_file].map(|file| {
            let path = (!file.is_empty()).then(|| self.directory.join(file))?;
            fs::metadata(path).ok()?.modified().ok()
        })
    }

    fn acceptor(&self) -> anyhow::Result<TlsAcceptor> {
        let allowed =
            self.min_version.unwrap_or(Version::Tls12)..=self.max_version.unwrap_or(Version::Tls13);
        ensure!(!allowed.is_empty(), "min_version is above max_version");
        let versions = [
            (Version::Tls13, &version::TLS13),
            (Version::Tls12, &version::TLS12),
        ];
        let versions: Vec<_> = versions
            .into_iter()
            .filter_map(|(name, version)| allowed.contains(&name).then_some(version))
            .collect();

        let chain = self.certificates("cert", &self.cert, &self.cert_file)?;
        // The library's errors quote the line, which here is a secret.
        let key =
            PrivateKeyDer::from_pem_slice(self.pem("key", &self.key, &self.key_file)?.as_bytes())
                .ok()
                .context("key or key_file: expected a private key in PEM, with no passphrase")?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&versions)?
            .with_client_cert_verifier(self.client_verifier()?)
            .with_single_cert(chain, key)
            .context("the certificate and the key do not make a usable pair")?;
        Ok(Arc::new(config).into())
    }

    fn client_verifier(&self) -> anyhow::Result<Arc<dyn ClientCertVerifier>> {
        if self.client_auth_type == ClientAuth::NoClientCert {
            ensure!(
                self.client_ca.is_empty() && self.client_ca_file.is_empty(),
                "a client CA does nothing without `client_auth_type: RequireAndVerifyClientCert`"
            );
            return Ok(WebPkiClientVerifier::no_client_auth());
        }
        let mut roots = RootCertStore::empty();
        for root in self.certificates("client_ca", &self.client_ca, &self.client_ca_file)? {
            roots.add(root).context("client_ca or client_ca_file")?;
        }
        let mut verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider());
        if self.client_auth_type == ClientAuth::VerifyClientCertIfGiven {
            verifier = verifier.allow_unauthenticated();
        }
        Ok(verifier.build()?)
    }

    fn certificates(
        &self,
        key: &str,
        inline: &str,
        file: &str,
    ) -> anyhow::Result<Vec<CertificateDer<'static>>> {
        CertificateDer::pem_slice_iter(self.pem(key, inline, file)?.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|certificates| !certificates.is_empty())
            .with_context(|| format!("{key} or {key}_file: expected certificates in PEM"))
    }

    fn pem(&self, key: &str, inline: &str, file: &str) -> anyhow::Result<String> {
        match (inline, file) {
            ("", "") => bail!("{key}_file is missing"),
            (_, "") => Ok(inline.to_owned()),
            ("", _) => {
                let path = self.directory.join(file);
                storage::read_text(&path, MAX_KIB)
                    .with_context(|| format!("{key}_file: cannot read {}", path.display()))
            }
            _ => bail!("{key} and {key}_file are both set: keep one"),
        }
    }
}
