//! The kernel's vulnerability files, and the CVEs that each one reports on.

/// `None` for a file that mitax has not heard of.
pub fn cves(file: &str) -> Option<&'static [&'static str]> {
    Some(match file {
        "gather_data_sampling" => &["CVE-2022-40982"],
        "ghostwrite" => &["CVE-2024-44067"],
        "indirect_target_selection" => &["CVE-2024-28956"],
        "itlb_multihit" => &["CVE-2018-12207"],
        "l1tf" => &["CVE-2018-3615", "CVE-2018-3620", "CVE-2018-3646"],
        "mds" => &[
            "CVE-2018-12126",
            "CVE-2018-12127",
            "CVE-2018-12130",
            "CVE-2019-11091",
        ],
        "meltdown" => &["CVE-2017-5754"],
        "mmio_stale_data" => &["CVE-2022-21123", "CVE-2022-21125", "CVE-2022-21166"],
        "old_microcode" => &[],
        "reg_file_data_sampling" => &["CVE-2023-28746"],
        "retbleed" => &["CVE-2022-29900", "CVE-2022-29901"],
        "spec_rstack_overflow" => &["CVE-2023-20569"],
        "spec_store_bypass" => &["CVE-2018-3639"],
        "spectre_v1" => &["CVE-2017-5753", "CVE-2019-1125"],
        // Branch history injection and post-barrier RSB predictions have no files of their own.
        "spectre_v2" => &[
            "CVE-2017-5715",
            "CVE-2022-0001",
            "CVE-2022-23960",
            "CVE-2022-26373",
        ],
        "srbds" => &["CVE-2020-0543"],
        "tsa" => &["CVE-2024-36350", "CVE-2024-36357"],
        "tsx_async_abort" => &["CVE-2019-11135"],
        "vmscape" => &["CVE-2025-40300"],
        _ => return None,
    })
}
