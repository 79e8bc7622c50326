//! The boot options of a throwaway guest: the host's own, as far as they fit a guest.

use std::fmt::{self, Display};

use mitax_model::host::{Architecture, Host};

use crate::facts::CommandLine;

/// These describe the host's CPUs, memory or console, or would keep a guest from doing its job.
const NOT_FOR_GUESTS: [&str; 29] = [
    "cma",
    "console",
    "crashkernel",
    "default_hugepagesz",
    "earlycon",
    "earlyprintk",
    "hugepages",
    "hugepagesz",
    "hugetlb_cma",
    "ima_appraise",
    "init",
    "initrd",
    "irqaffinity",
    "isolcpus",
    "kernelcore",
    "loglevel",
    "maxcpus",
    "mem",
    "memmap",
    "movablecore",
    "nohz_full",
    "noinitrd",
    "nr_cpus",
    "panic",
    "quiet",
    "rcu_nocbs",
    "rdinit",
    "root",
    "swiotlb",
];
/// Any of these can keep a mechanism on under `mitigations=off`.
const FORCING: [&str; 22] = [
    "gather_data_sampling",
    "indirect_target_selection",
    "kpti",
    "l1d_flush",
    "l1tf",
    "mds",
    "mitigations",
    "mmio_stale_data",
    "pti",
    "reg_file_data_sampling",
    "retbleed",
    "spec_rstack_overflow",
    "spec_store_bypass_disable",
    "spectre_bhi",
    "spectre_v2",
    "spectre_v2_user",
    "srbds",
    "ssbd",
    "tsa",
    "tsx_async_abort",
    "vmscape",
    "nosmt",
];
/// The kernel's limit is 2,048, and the guest adds some of its own.
const MOST_BYTES: usize = 1800;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuestOptions(Vec<(String, String)>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnfitOptions {
    #[error("no boot option was given")]
    Empty,
    #[error("{0:?} cannot be tried in a guest, which has its own CPUs, memory and console")]
    NotForGuests(String),
    #[error("the boot options must be printable text with closed quotes, and without a lone --")]
    Malformed,
    #[error("the boot options are over the limit of {MOST_BYTES} bytes")]
    TooLong,
}

impl GuestOptions {
    pub fn like(host: &Host) -> Self {
        let split = |flag: &String| {
            let (name, value) = flag.split_once('=').unwrap_or((flag, ""));
            (name.to_owned(), value.to_owned())
        };
        Self(host.boot_flags.iter().flatten().map(split).collect()).without(&NOT_FOR_GUESTS)
    }

    /// Each option in `text` takes the place of any that has its name.
    pub fn with(self, text: &str) -> Result<Self, UnfitOptions> {
        let is_unprintable = |it: char| it.is_control() && !it.is_whitespace();
        if text.contains(is_unprintable)
            || text.matches('"').count() % 2 == 1
            || text.split_whitespace().any(|word| word == "--")
        {
            return Err(UnfitOptions::Malformed);
        }
        let typed = CommandLine::parse(text);
        let typed: Vec<_> = typed
            .options()
            .filter(|(name, _)| !name.is_empty())
            .collect();
        let names: Vec<_> = typed.iter().map(|&(name, _)| name).collect();
        names.first().ok_or(UnfitOptions::Empty)?;
        if let Some(&name) = names.iter().find(|name| NOT_FOR_GUESTS.contains(name)) {
            return Err(UnfitOptions::NotForGuests(name.to_owned()));
        }
        let mut options = self.without(&names);
        (options.0).extend(
            typed
                .iter()
                .map(|&(name, value)| (name.into(), value.into())),
        );
        if options.to_string().len() > MOST_BYTES {
            return Err(UnfitOptions::TooLong);
        }
        Ok(options)
    }

    pub fn unmitigated(self, architecture: Architecture) -> Self {
        let mut options = self.without(&FORCING);
        options.0.push(("mitigations".into(), "off".into()));
        // KASLR turns KPTI on there whatever `mitigations` says.
        if architecture == Architecture::Aarch64 {
            options.0.push(("kpti".into(), "0".into()));
        }
        options
    }

    fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|(name, _)| !names.contains(&name.as_str()));
        self
    }
}

impl Display for GuestOptions {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let written = |(name, value): &(String, String)| match value.as_str() {
            "" => name.clone(),
            _ if value.contains(char::is_whitespace) => format!("{name}=\"{value}\""),
            _ => format!("{name}={value}"),
        };
        formatter.write_str(&self.0.iter().map(written).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn like_host() -> GuestOptions {
        let flags = [
            "console=tty0",
            "hugepages=9000",
            "note=a b",
            "preempt=full",
            "pti=on",
        ];
        GuestOptions::like(&Host {
            boot_flags: Some(flags.into_iter().collect()),
            ..Host::default()
        })
    }

    #[test]
    fn a_guest_has_the_hosts_options_that_fit_it_and_a_typed_one_replaces_its_namesake() {
        assert_eq!(like_host().to_string(), "preempt=full pti=on");
        let changed = like_host()
            .with(" pti=off\r\ninit-on-free=1  slub_debug typed=\"a b\"")
            .unwrap();
        let expected = r#"preempt=full pti=off init_on_free=1 slub_debug typed="a b""#;
        assert_eq!(changed.to_string(), expected);
    }

    #[test]
    fn an_unmitigated_guest_loses_whatever_forces_a_mechanism() {
        let off = like_host().unmitigated(Architecture::Aarch64).to_string();
        assert_eq!(off, "preempt=full mitigations=off kpti=0");
    }

    #[test]
    fn options_that_a_guest_cannot_take_are_refused() {
        for (text, refusal) in [
            (" ", UnfitOptions::Empty),
            (
                "nopti rdinit=/bin/sh",
                UnfitOptions::NotForGuests("rdinit".into()),
            ),
            ("nopti -- single", UnfitOptions::Malformed),
            ("a=\"b", UnfitOptions::Malformed),
            ("a\0", UnfitOptions::Malformed),
            (&"a".repeat(2000), UnfitOptions::TooLong),
        ] {
            assert_eq!(like_host().with(text), Err(refusal), "{text:?}");
        }
    }
}
