//! Finds which CPUs are isolated for special work, and which kinds of core a hybrid CPU has.

use std::collections::{BTreeMap, BTreeSet};

use crate::Roots;
use crate::roots::read_text;

/// Intel's hybrid CPUs have one of these PMUs for each kind of core.
const HYBRID_PMUS: [&str; 3] = ["cpu_core", "cpu_atom", "cpu_lowpower"];
/// This mask keeps the implementer and the part number of an arm64 MIDR, and drops the revision.
const MIDR_DESIGN: u64 = 0xff00_fff0;

/// Returns the CPUs that `isolcpus=` or `nohz_full=` names.
pub fn isolated_cpus(roots: &Roots) -> BTreeSet<usize> {
    let directory = roots.sysfs.join("devices/system/cpu");
    let list = |name| read_text(&directory.join(name)).unwrap_or_default();
    let (isolated, tickless) = (list("isolated"), list("nohz_full"));
    cpus_in(&isolated).chain(cpus_in(&tickless)).collect()
}

/// Returns each kind of core among `cpus` with its name, in the order of their first CPUs. The list
/// is empty where the kernel names none.
pub fn core_kinds(roots: &Roots, cpus: &[usize]) -> Vec<(String, BTreeSet<usize>)> {
    let read = |path: String| read_text(&roots.sysfs.join("devices").join(path)).ok();
    let mut kinds = BTreeMap::<String, BTreeSet<usize>>::new();
    for pmu in HYBRID_PMUS {
        let list = read(format!("{pmu}/cpus")).unwrap_or_default();
        for cpu in cpus_in(&list).filter(|cpu| cpus.contains(cpu)) {
            kinds.entry(pmu.to_owned()).or_default().insert(cpu);
        }
    }
    for &cpu in cpus {
        let midr = read(format!("system/cpu/cpu{cpu}/regs/identification/midr_el1"))
            .and_then(|text| u64::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok());
        if let Some(midr) = midr {
            let name = format!("{:#010x}", midr & MIDR_DESIGN);
            kinds.entry(name).or_default().insert(cpu);
        }
    }
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.sort_by_key(|(_, cpus)| cpus.first().copied());
    kinds
}

/// Parses a CPU list such as `1,4-6`. The kernel writes an empty one as nothing or as `(null)`.
fn cpus_in(text: &str) -> impl Iterator<Item = usize> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    text.trim().split(',').filter_map(range).flatten()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn write(roots: &Roots, path: &str, text: &str) {
        let path = roots.sysfs.join("devices").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn roots(sysfs: &tempfile::TempDir) -> Roots {
        Roots {
            sysfs: sysfs.path().into(),
            ..Roots::default()
        }
    }

    #[test]
    fn both_lists_count_and_either_may_be_empty_or_missing() {
        let sysfs = tempfile::tempdir().unwrap();
        let with = |name, text| {
            write(&roots(&sysfs), &format!("system/cpu/{name}"), text);
            Vec::from_iter(isolated_cpus(&roots(&sysfs)))
        };
        assert_eq!(with("isolated", "\n"), [0; 0]);
        assert_eq!(with("nohz_full", "  (null)\n"), [0; 0]);
        assert_eq!(with("isolated", "1,4-6\n"), [1, 4, 5, 6]);
        assert_eq!(with("nohz_full", "6-7\n"), [1, 4, 5, 6, 7]);
    }

    #[test]
    fn intels_kinds_come_in_the_order_of_their_cpus_and_hold_only_those_asked_for() {
        let sysfs = tempfile::tempdir().unwrap();
        let roots = roots(&sysfs);
        assert_eq!(core_kinds(&roots, &[0, 1]), []);
        write(&roots, "cpu_core/cpus", "0-3\n");
        write(&roots, "cpu_atom/cpus", "4-7\n");
        assert_eq!(
            core_kinds(&roots, &[1, 2, 7]),
            [
                ("cpu_core".into(), [1, 2].into()),
                ("cpu_atom".into(), [7].into())
            ]
        );
    }

    #[test]
    fn arm_cores_that_differ_only_in_revision_are_of_one_kind() {
        let sysfs = tempfile::tempdir().unwrap();
        let roots = roots(&sysfs);
        for (cpu, midr) in ["412fd050", "414fd0b0", "410fd0b1"].iter().enumerate() {
            let path = format!("system/cpu/cpu{cpu}/regs/identification/midr_el1");
            write(&roots, &path, &format!("0x00000000{midr}\n"));
        }
        assert_eq!(
            core_kinds(&roots, &[0, 1, 2]),
            [
                ("0x4100d050".into(), [0].into()),
                ("0x4100d0b0".into(), [1, 2].into())
            ]
        );
    }
}
