//! A daemon in a directory of its own, with certificates, on a port that the kernel chose.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mitax_harness::{Arch, mitax_binary};
use tempfile::TempDir;

pub const CONFIG: &str = "windows = false\nsampler = false\ncalibration = false\n\
                          listen_address = '127.0.0.1:0'\nweb_config_file = 'web.yml'\n";
pub const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";
/// The password is "secret".
pub const USERS: &str = "basic_auth_users:\n  prometheus: $2y$04$evlgfpcemqavqfribtmpse4p6OVl7cdQ2EQXXi1icd/eRgzftnw0e\n";

/// Killed when it is dropped.
pub struct Process(pub Child);

pub struct Daemon {
    pub process: Process,
    pub address: String,
    directory: TempDir,
}

impl Daemon {
    pub fn start(web_config: &str) -> Result<Self> {
        let directory = tempfile::tempdir()?;
        let path = |name| directory.path().join(name);
        let certificates = Command::new("sh")
            .args(["-c", include_str!("certificates.sh")])
            .current_dir(&directory)
            .output()?;
        ensure!(certificates.status.success(), "{certificates:?}");
        fs::write(path("mitax.toml"), CONFIG)?;
        fs::write(path("web.yml"), web_config)?;
        let process = Command::new(mitax_binary(Arch::HOST)?)
            .args(["run", "--config"])
            .arg(path("mitax.toml"))
            .arg("--state-dir")
            .arg(path("state"))
            .stderr(File::create(path("log"))?)
            .spawn()?;
        let mut daemon = Self {
            process: Process(process),
            address: String::new(),
            directory,
        };
        let line = daemon.await_log("listening", 1)?;
        let address = line
            .split(' ')
            .find_map(|field| field.strip_prefix("address="));
        address
            .context("no address")?
            .clone_into(&mut daemon.address);
        Ok(daemon)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.path("log"))?)
    }

    /// The whole line in which `text` comes for the `count`th time.
    pub fn await_log(&self, text: &str, count: usize) -> Result<String> {
        let found = eventually(|| {
            let log = self.log().ok()?;
            let whole = log
                .split_inclusive('\n')
                .filter(|line| line.ends_with('\n'));
            let mut lines = whole.filter(|line| line.contains(text));
            lines.nth(count - 1).map(str::to_owned)
        });
        let log = self.log()?;
        found.with_context(|| format!("no {text:?} in:\n{log}"))
    }

    /// Runs in the daemon's directory, where the certificates are.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.directory);
        command
    }

    pub fn curl(&self, scheme: &str, arguments: &str) -> Result<Output> {
        let mut curl = self.command("curl");
        curl.args(["--disable", "--silent", "--include", "--noproxy", "*"])
            .args(["--cacert", "ca.crt"])
            .args(arguments.split_whitespace())
            .arg(format!("{scheme}://{}/metrics", self.address));
        curl.output()
            .context("cannot run curl; `make test` provides it")
    }

    /// The status of a scrape, or `None` if it got no answer.
    pub fn status(&self, scheme: &str, arguments: &str) -> Result<Option<u16>> {
        let answer = String::from_utf8(self.curl(scheme, arguments)?.stdout)?;
        let status = answer.split(' ').nth(1).and_then(|code| code.parse().ok());
        let has_metrics = answer.contains("mitax_info");
        ensure!(has_metrics == (status == Some(200)), "{answer}");
        Ok(status)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

/// Tries for two minutes.
pub fn eventually<Value>(mut attempt: impl FnMut() -> Option<Value>) -> Option<Value> {
    (0..600).find_map(|_| {
        sleep(Duration::from_millis(200));
        attempt()
    })
}
