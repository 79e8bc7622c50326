//! Defines the command line of `mitax trial`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};

use crate::commands::gate;

#[derive(Subcommand)]
pub enum TrialKind {
    /// Writes a reference for --reference, with no reboot.
    Reference {
        /// Where to write it, as JSON.
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        guests: GuestArguments,
    },
    /// Says what another kernel would cost.
    Kernel {
        /// A kernel image of at most 256 MiB, or a .deb or an .rpm that holds one.
        file: PathBuf,
        #[command(flatten)]
        question: ChangeArguments,
    },
    /// Says what other boot options would cost.
    Flags {
        /// They are added to this host's, and replace those of the same name.
        text: String,
        #[command(flatten)]
        question: ChangeArguments,
    },
}

#[derive(Args)]
pub struct ChangeArguments {
    /// Price this recording, or boot:NAME, and not the daemon's latest history.
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    pub recording: Option<PathBuf>,
    /// Where the daemon keeps the history [default: the config's, or /var/lib/mitax].
    #[arg(long, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// Exit with 3 if the work or a service is slower by more than this, and noise does not explain it.
    #[arg(long, value_name = "PERCENT", value_parser = gate::parse_percent)]
    pub fail_above: Option<f64>,
    #[command(flatten)]
    pub guests: GuestArguments,
}

#[derive(Args)]
pub struct GuestArguments {
    /// The running kernel's image or package, if it is not in /boot or /usr/lib/modules.
    #[arg(long, value_name = "IMAGE")]
    pub base: Option<PathBuf>,
    /// The daemon's config, for its excluded CPUs [default: /etc/mitax/mitax.toml, if it is there].
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Each guest's memory. Its files may take a quarter of that.
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = value_parser!(u32).range(128..=8192))]
    pub memory: u32,
    /// How long the whole trial may take, up to a day.
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_timeout)]
    pub timeout: Duration,
    /// Print JSON.
    #[arg(long)]
    pub json: bool,
    /// How often each guest runs the command, after one run to warm up.
    #[arg(long, value_name = "N", default_value_t = 5, requires = "command", value_parser = value_parser!(u32).range(2..=1000))]
    pub runs: u32,
    /// Another file, program or directory that the command may read. Give one for each.
    #[arg(long = "file", value_name = "PATH", requires = "command")]
    pub files: Vec<PathBuf>,
    /// A program to run in both guests, so that the result is measured and not modelled.
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(86_400);
    humantime::parse_duration(text)
        .ok()
        .filter(|it| allowed.contains(it))
        .ok_or("expected a time from a second to a day, such as 90s or 20m")
}
