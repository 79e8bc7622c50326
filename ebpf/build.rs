//! Compiles the probes with clang.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

#[path = "src/records.rs"]
mod records;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=probes");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut checks = String::new();
    for (expression, value) in records::c_layout() {
        writeln!(
            checks,
            "_Static_assert({expression} == {value}, \"differs from records.rs\");"
        )?;
    }
    fs::write(out.join("layout_checks.h"), checks)?;

    let status = Command::new("clang")
        .args([
            "-target", "bpfel", "-mcpu=v2", "-O2", "-g", "-Wall", "-Wextra", "-Werror",
        ])
        .arg(format!(
            "-D__TARGET_ARCH_{}",
            env::var("CARGO_CFG_TARGET_ARCH")?
        ))
        .arg("-fdebug-compilation-dir=.")
        .args(records::c_definitions())
        .arg("-I")
        .arg(&out)
        .args(["-c", "probes/all.c", "-o"])
        .arg(out.join("probes.o"))
        .status()
        .map_err(|error| format!("cannot run clang: {error}. Install clang and libbpf-dev"))?;
    if !status.success() {
        return Err("clang could not compile the probes. Is libbpf-dev installed?".into());
    }
    Ok(())
}
