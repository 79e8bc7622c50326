//! Lists the kernel's vulnerability files, and the CVEs that each one reports on.

type Cves = &'static [&'static str];

pub(crate) struct VulnerabilityFile {
    pub name: &'static str,
    /// The year and month in which Linux gained the file.
    pub since: (u16, u8),
    /// Whether it was backported so widely that a kernel with a newer file has this one too.
    pub is_in_every_series: bool,
    cves: Cves,
}

#[rustfmt::skip]
pub(crate) const FILES: &[VulnerabilityFile] = &[
    everywhere("gather_data_sampling", (2023, 8), &["CVE-2022-40982"]),
    in_some_series("ghostwrite", (2025, 1), &["CVE-2024-44067"]),
    in_some_series("indirect_target_selection", (2025, 5), &["CVE-2024-28956"]),
    everywhere("itlb_multihit", (2019, 11), &["CVE-2018-12207"]),
    everywhere("l1tf", (2018, 8), &["CVE-2018-3615", "CVE-2018-3620", "CVE-2018-3646"]),
    everywhere("mds", (2019, 5), &["CVE-2018-12126", "CVE-2018-12127", "CVE-2018-12130", "CVE-2019-11091"]),
    everywhere("meltdown", (2018, 1), &["CVE-2017-5754"]),
    everywhere("mmio_stale_data", (2022, 6), &["CVE-2022-21123", "CVE-2022-21125", "CVE-2022-21166"]),
    in_some_series("old_microcode", (2025, 4), &[]),
    in_some_series("reg_file_data_sampling", (2024, 3), &["CVE-2023-28746"]),
    everywhere("retbleed", (2022, 7), &["CVE-2022-29900", "CVE-2022-29901"]),
    in_some_series("spec_rstack_overflow", (2023, 8), &["CVE-2023-20569"]),
    everywhere("spec_store_bypass", (2018, 5), &["CVE-2018-3639"]),
    everywhere("spectre_v1", (2018, 1), &["CVE-2017-5753", "CVE-2019-1125"]),
    // Branch history injection and post-barrier RSB predictions have no files of their own.
    everywhere("spectre_v2", (2018, 1), &["CVE-2017-5715", "CVE-2022-0001", "CVE-2022-23960", "CVE-2022-26373"]),
    everywhere("srbds", (2020, 6), &["CVE-2020-0543"]),
    in_some_series("tsa", (2025, 7), &["CVE-2024-36350", "CVE-2024-36357"]),
    everywhere("tsx_async_abort", (2019, 11), &["CVE-2019-11135"]),
    in_some_series("vmscape", (2025, 9), &["CVE-2025-40300"]),
];

const fn everywhere(name: &'static str, since: (u16, u8), cves: Cves) -> VulnerabilityFile {
    VulnerabilityFile {
        name,
        since,
        is_in_every_series: true,
        cves,
    }
}

const fn in_some_series(name: &'static str, since: (u16, u8), cves: Cves) -> VulnerabilityFile {
    VulnerabilityFile {
        is_in_every_series: false,
        ..everywhere(name, since, cves)
    }
}

/// Returns the CVEs of a vulnerability file, or `None` if mitax does not know the file.
pub fn cves(file: &str) -> Option<Cves> {
    Some(FILES.iter().find(|it| it.name == file)?.cves)
}
