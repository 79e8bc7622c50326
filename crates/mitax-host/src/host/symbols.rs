//! Detects the kernel's features from the names in `/proc/kallsyms`, which anyone may read. The
//! version is no guide, since distributions backport features, and the config is often missing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use mitax_model::host::KernelFeature;

use crate::Roots;

type Features = BTreeSet<KernelFeature>;

/// This caches the result, which takes tens of milliseconds to read and holds for the whole boot.
static KNOWN: Mutex<BTreeMap<PathBuf, Option<Features>>> = Mutex::new(BTreeMap::new());

/// Returns `None` where the names cannot be read.
pub(super) fn kernel_features(roots: &Roots) -> Option<Features> {
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let entry = known.entry(roots.procfs.join("kallsyms"));
    entry.or_insert_with_key(|path| read(path)).clone()
}

fn read(kallsyms: &Path) -> Option<Features> {
    let (mut features, mut has_boot_code) = (Features::new(), false);
    for line in BufReader::new(File::open(kallsyms).ok()?).lines() {
        let line = line.ok()?;
        let name = line.rsplit(' ').next()?;
        has_boot_code |= name == "start_kernel";
        features.extend(match name {
            "kaslr_init" | "kaslr_early_init" => Some(KernelFeature::Kaslr),
            "call_depth_return_thunk" | "__x86_return_skl" => Some(KernelFeature::CallDepth),
            "cpu_attack_vector_mitigated" => Some(KernelFeature::AttackVectors),
            "parse_spectre_bhb_param" => Some(KernelFeature::NospectreBhb),
            "bpf_arch_ibpb" => Some(KernelFeature::BpfBarrier),
            _ => None,
        });
    }
    has_boot_code.then_some(features)
}

#[cfg(test)]
mod tests {
    use KernelFeature::{CallDepth, Kaslr};

    use super::*;

    #[test]
    fn only_a_list_with_boot_code_in_it_rules_a_feature_out() {
        let without = "0 T kaslr_requires_kpti\n0 T __pfx___x86_return_skl\n0 T start_kernel\n";
        let with = format!("{without}0 t kaslr_init\n0 T __x86_return_skl\n");
        for (names, expected) in [
            (without, Some([].into())),
            (&with, Some([Kaslr, CallDepth].into())),
            ("", None),
        ] {
            let procfs = tempfile::tempdir().unwrap();
            std::fs::write(procfs.path().join("kallsyms"), names).unwrap();
            let roots = Roots {
                procfs: procfs.path().into(),
                ..Roots::default()
            };
            assert_eq!(kernel_features(&roots), expected, "{names}");
        }
    }
}
