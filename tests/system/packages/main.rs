//! Each way to install mitax, outside the checkout. The ignored tests need `make dist`.

mod binaries;
mod chart;
mod deb;
mod kubernetes;
mod service;
mod upgrades;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mitax_harness::{Arch, mitax_binary};

fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn target_directory() -> Result<PathBuf> {
    let binary = mitax_binary(Arch::HOST)?;
    Ok(binary.ancestors().nth(2).context("no parent")?.to_owned())
}

fn distributed(name: &str) -> Result<PathBuf> {
    let path = target_directory()?.join("dist").join(name);
    ensure!(path.exists(), "{name} is missing: run `make dist`");
    Ok(path)
}
