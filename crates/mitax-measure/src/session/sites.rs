//! Groups samples by owner, process, syscall and stack.

use std::collections::HashMap;

use enum_map::Enum;
use mitax_ebpf::{
    ANCESTORS, NAME_BYTES, OWNER_IDLE, OWNER_UNKNOWN, SYSCALL_32_BIT, Sample, Stacks,
};
use mitax_host::cgroups::Names;
use mitax_host::printable;
use mitax_model::counting::{COMPAT_SYSCALL, Hits, Place, Region, Site};
use mitax_model::mechanism::Call;
use mitax_model::stats::{Count, Seconds};
use syscalls::Sysno;

/// An owner as the probes report it, with what it takes to find its service.
#[derive(Clone, Copy, Default)]
pub struct OwnerRef {
    pub owner: u64,
    /// These are the ids of the cgroups above the owner's, from the top down.
    /// The probes give them from Linux 5.15 on.
    pub ancestors: [u64; ANCESTORS],
    pub samples: Count,
}

impl OwnerRef {
    /// Builds the ancestors' ids from their low halves, which are all that the probes give.
    pub(super) fn new(owner: u64, ancestors: [u32; ANCESTORS]) -> Self {
        Self {
            owner,
            ancestors: ancestors.map(|low_half| owner >> 32 << 32 | u64::from(low_half)),
            samples: Count::ZERO,
        }
    }

    pub fn service(self, names: &mut Names) -> Option<String> {
        match self.owner {
            OWNER_UNKNOWN => None,
            // Interrupts on an idle CPU are the kernel's own work, like that of its threads.
            OWNER_IDLE => Some("/".to_owned()),
            id => names
                .resolve(id)
                .or_else(|| names.adopt(id, &self.ancestors)),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    owner: u64,
    ancestors: [u32; ANCESTORS],
    pid: u32,
    process: [u8; NAME_BYTES],
    /// The kind of call is `None` in user code.
    call: Option<u8>,
    syscall: i32,
    addresses: Addresses,
}

/// The addresses of a sample's stack frames, the innermost first.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Addresses {
    pub kernel: Vec<u64>,
    pub user: Vec<u64>,
    pub wrappers_caller: u64,
}

/// The samples of one site. Its owner may or may not be watched.
pub struct SiteSamples {
    pub owner_ref: OwnerRef,
    pub site: Site,
    pub addresses: Addresses,
    pub hits: Hits,
}

#[derive(Default)]
pub struct SiteCollector(HashMap<Key, Hits>);

impl SiteCollector {
    pub fn add(
        &mut self,
        sample: &Sample,
        stacks: Option<&Stacks>,
        region: Region,
        seconds: Seconds,
    ) {
        let is_in_kernel = sample.address.cast_signed() < 0 && region.is_kernel();
        let place = Place::from_region(region, is_in_kernel);
        // Of an idle CPU's samples, only those in thunks are surely not the idle loop's.
        if sample.owner == OWNER_IDLE && place != Place::Thunk {
            return;
        }
        let frames = |all: &[u64]| all.iter().copied().take_while(|&it| it != 0).collect();
        let addresses = stacks.map(|it| Addresses {
            kernel: frames(&it.kernel),
            user: frames(&it.user),
            wrappers_caller: it.wrappers_caller,
        });
        let key = Key {
            owner: sample.owner,
            ancestors: sample.ancestors,
            pid: sample.pid,
            process: sample.process,
            call: is_in_kernel.then_some(sample.call),
            syscall: if is_in_kernel { sample.syscall } else { -1 },
            addresses: addresses.unwrap_or_default(),
        };
        self.0.entry(key).or_default().record(place, seconds);
    }

    pub fn take(&mut self) -> impl Iterator<Item = SiteSamples> + use<> {
        std::mem::take(&mut self.0).into_iter().map(|(key, hits)| {
            let name = key
                .process
                .split(|&byte| byte == 0)
                .next()
                .unwrap_or_default();
            SiteSamples {
                owner_ref: OwnerRef::new(key.owner, key.ancestors),
                site: Site {
                    process: if key.owner == OWNER_IDLE {
                        "(interrupts)".to_owned()
                    } else {
                        printable(name)
                    },
                    pid: Some(key.pid).filter(|&pid| pid > 0),
                    call: key.call.map(|it| Call::from_usize(it.into())),
                    syscall: syscall_name(key.syscall),
                    ..Site::default()
                },
                addresses: key.addresses,
                hits,
            }
        })
    }
}

fn syscall_name(number: i32) -> Option<String> {
    if number == SYSCALL_32_BIT {
        return Some(COMPAT_SYSCALL.to_owned());
    }
    let known = Sysno::new(usize::try_from(number).ok()?);
    Some(known.map_or_else(|| format!("syscall {number}"), |it| it.name().to_owned()))
}
