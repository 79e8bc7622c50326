//! Detects whether this host is a guest, and of which hypervisor.

use mitax_model::host::Architecture;

use super::cpuinfo::Processor;
use crate::Roots;
use crate::roots::read_text;

/// World-readable sysfs files, each with the substrings that identify a hypervisor.
const SIGNS: [(&str, &[(&str, &str)]); 5] = [
    ("hypervisor/type", &[("xen", "xen")]),
    (
        "devices/system/clocksource/clocksource0/available_clocksource",
        &[("kvm-clock", "kvm"), ("hyperv", "hyperv")],
    ),
    (
        PRODUCT,
        &[
            ("KVM", "kvm"),
            ("Google Compute Engine", "kvm"),
            ("Alibaba Cloud ECS", "kvm"),
            ("OpenStack", "kvm"),
            ("VMware", "vmware"),
            ("VirtualBox", "virtualbox"),
            ("Parallels", "parallels"),
            ("Apple Virtualization", "apple"),
        ],
    ),
    (
        "class/dmi/id/sys_vendor",
        &[("QEMU", "qemu"), ("Amazon EC2", "kvm")],
    ),
    (
        "firmware/devicetree/base/compatible",
        &[("linux,dummy-virt", UNKNOWN)],
    ),
];
const PRODUCT: &str = "class/dmi/id/product_name";
const UNKNOWN: &str = "unknown";

/// Returns the hypervisor's name, or `None` on bare metal.
pub(super) fn detect(roots: &Roots, processor: &Processor) -> Option<String> {
    let read = |path| read_text(&roots.sysfs.join(path)).unwrap_or_default();
    let make = || {
        let known = SIGNS.iter().find_map(|&(path, signs)| {
            let text = read(path);
            let (_, make) = signs.iter().find(|(sign, _)| text.contains(sign))?;
            Some(*make)
        });
        known.or_else(|| (read(PRODUCT) == "Virtual Machine").then_some("hyperv"))
    };
    let make = match processor.architecture {
        Architecture::X86_64 => processor
            .cpu
            .has("hypervisor")
            .then(|| make().unwrap_or(UNKNOWN)),
        // arm64 has no flag, so the signs decide. EC2's bare metal has the same vendor as its guests.
        Architecture::Aarch64 => make().filter(|_| !read(PRODUCT).contains(".metal")),
    };
    make.map(str::to_owned)
}
