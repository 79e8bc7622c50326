//! The guest's user space. All of it comes from one suite, so that the libraries agree.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use super::apt::Apt;
use crate::host::{Arch, cache};

/// Its C library must be new enough for programs that were linked on the host.
const SUITE: &str = "trixie";

/// A program that a guest can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum GuestProgram {
    /// redis-server, redis-benchmark and redis-cli
    Redis,
    Hackbench,
    Sysbench,
    Fio,
    Bpftrace,
    Syscount,
    NodeExporter,
    /// containerd, its shim and ctr
    Containerd,
    Runc,
}

impl GuestProgram {
    fn package(self) -> &'static str {
        match self {
            Self::Redis => "redis-tools",
            Self::Hackbench => "rt-tests",
            Self::Sysbench => "sysbench",
            Self::Fio => "fio",
            Self::Bpftrace => "bpftrace",
            Self::Syscount => "libbpf-tools",
            Self::NodeExporter => "prometheus-node-exporter",
            Self::Containerd => "containerd",
            Self::Runc => "runc",
        }
    }

    /// Each command's name in the guest, and its file in the package.
    pub(crate) fn commands(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Redis => &[
                // One binary, which acts by the name that it was started with.
                ("redis-server", "usr/bin/redis-check-rdb"),
                ("redis-benchmark", "usr/bin/redis-benchmark"),
                ("redis-cli", "usr/bin/redis-cli"),
            ],
            Self::Hackbench => &[("hackbench", "usr/bin/hackbench")],
            Self::Sysbench => &[("sysbench", "usr/bin/sysbench")],
            Self::Fio => &[("fio", "usr/bin/fio")],
            Self::Bpftrace => &[("bpftrace", "usr/bin/bpftrace")],
            Self::Syscount => &[("syscount", "usr/sbin/syscount-libbpf")],
            Self::NodeExporter => &[("node_exporter", "usr/bin/prometheus-node-exporter")],
            Self::Containerd => &[
                ("containerd", "usr/bin/containerd"),
                ("containerd-shim-runc-v2", "usr/bin/containerd-shim-runc-v2"),
                ("ctr", "usr/bin/ctr"),
            ],
            Self::Runc => &[("runc", "usr/sbin/runc")],
        }
    }

    /// A tree that holds the program and its libraries.
    pub(crate) fn root(self, arch: Arch) -> Result<PathBuf> {
        unpacked(&[self.package()], arch)
    }
}

/// A tree that holds busybox and the libraries that a Rust program needs.
pub(crate) fn base_system(arch: Arch) -> Result<PathBuf> {
    unpacked(&["busybox-static", "libgcc-s1"], arch)
}

pub(crate) fn unpacked(packages: &[&str], arch: Arch) -> Result<PathBuf> {
    let name = format!("{}-{SUITE}-{}", packages.join("+"), arch.debian_name());
    cache::entry(&name, |root| {
        Apt::open(SUITE, arch)?.unpack_with_dependencies(packages, root)
    })
}
