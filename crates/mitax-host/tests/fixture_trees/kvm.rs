use mitax_host::kvm::{self, KvmCounters};

use crate::FixtureTree;

fn read(machines: &[(&str, u64)]) -> KvmCounters {
    let tree = FixtureTree::with(&[
        ("sys/kernel/debug/kvm/exits", "0"),
        ("sys/kernel/debug/kvm/l1d_flush", "0"),
    ]);
    for (name, exits) in machines {
        tree.write(
            &format!("sys/kernel/debug/kvm/{name}/exits"),
            &exits.to_string(),
        );
        tree.write(
            &format!("sys/kernel/debug/kvm/{name}/l1d_flush"),
            &(exits / 10).to_string(),
        );
    }
    kvm::read(&tree.roots).unwrap()
}

#[test]
fn a_machine_that_ends_does_not_hide_the_others_exits() {
    let earlier = read(&[("10-4", 1_000_000), ("11-4", 100), ("12-4", 5_000)]);
    let later = read(&[("11-4", 300), ("12-4", 40), ("13-4", 10)]);
    let added = later.since(&earlier);
    let machines = added.machines.values();
    let counts: Vec<_> = machines
        .map(|it| (it.exits, it.l1d_flushes, it.has_ended))
        .collect();
    let ended = (1_000_000, 100_000, true);
    assert_eq!(
        counts,
        [ended, (200, 20, false), (40, 4, false), (10, 1, false)]
    );
}

#[test]
fn what_cannot_be_read_is_unknown() {
    assert_eq!(kvm::read(&FixtureTree::with(&[]).roots), None);
    let arm64 = FixtureTree::with(&[
        ("sys/kernel/debug/kvm/exits", "7"),
        ("sys/kernel/debug/kvm/1-4/exits", "7"),
    ]);
    let counters = kvm::read(&arm64.roots).unwrap();
    assert_eq!(
        (counters.machines.len(), counters.counts_flushes),
        (1, false)
    );
}
