//! Reads the first processor in `/proc/cpuinfo`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use mitax_model::host::Architecture;

use crate::facts::{ArmCore, CpuFacts};
use crate::{HostError, Roots, mode};

/// The kernel formats processors until the reader's buffer is full, so a small one spares it
/// the work of the rest.
const BUFFER_BYTES: usize = 256;

pub(super) struct Processor {
    pub architecture: Architecture,
    pub model: String,
    pub id: String,
    pub microcode: Option<String>,
    pub cpu: CpuFacts,
}

type CpuinfoFields = HashMap<String, String>;

pub(super) fn first_processor(roots: &Roots) -> Result<Processor, HostError> {
    let path = roots.procfs.join("cpuinfo");
    let file = File::open(&path).map_err(HostError::reading(&path))?;
    let mut fields = CpuinfoFields::new();
    for line in BufReader::with_capacity(BUFFER_BYTES, file).split(b'\n') {
        let line = line.map_err(HostError::reading(&path))?;
        let line = String::from_utf8_lossy(&line);
        let Some((key, value)) = line.split_once(':') else {
            break;
        };
        fields.insert(key.trim().to_owned(), value.trim().to_owned());
    }
    x86(&fields)
        .or_else(|| arm64(&fields))
        .ok_or(HostError::Architecture { path })
}

fn x86(fields: &CpuinfoFields) -> Option<Processor> {
    let field = |key| fields.get(key).cloned();
    let vendor = field("vendor_id")?;
    let (family, model, stepping) = (field("cpu family")?, field("model")?, field("stepping")?);
    let id = format!("{vendor}-{family}-{model}-{stepping}");
    Some(Processor {
        architecture: Architecture::X86_64,
        model: field("model name").unwrap_or_else(|| id.clone()),
        id,
        microcode: field("microcode"),
        cpu: CpuFacts {
            vendor,
            flags: field("flags")?,
            bugs: field("bugs").unwrap_or_default(),
            ..CpuFacts::default()
        },
    })
}

fn arm64(fields: &CpuinfoFields) -> Option<Processor> {
    let hex = |key| u32::from_str_radix(fields.get(key)?.strip_prefix("0x")?, 16).ok();
    let implementer = hex("CPU implementer")?;
    let variant = hex("CPU variant")?;
    let part = hex("CPU part")?;
    let revision = fields.get("CPU revision")?.parse().ok()?;
    let midr = implementer << 24 | variant << 20 | 0xf << 16 | part << 4 | revision;
    let id = format!("{midr:#010x}");
    let cpu = CpuFacts {
        flags: fields.get("Features")?.clone(),
        arm_core: Some(ArmCore::Midr { implementer, part }),
        revision: Some((variant, revision)),
        ..CpuFacts::default()
    };
    Some(Processor {
        architecture: Architecture::Aarch64,
        model: mode::core_name(&cpu).map_or_else(|| id.clone(), str::to_owned),
        id,
        microcode: None,
        cpu,
    })
}
