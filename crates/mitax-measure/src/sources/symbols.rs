//! Tells from a sample's address what kind of code it landed in. No address leaves this module.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

use mitax_ebpf::{SAMPLE_AFTER_SYSCALL, SAMPLE_IN_GUEST, Sample};
use mitax_model::counting::Region;
use mitax_model::counting::instructions::slowed_by_microcode;
use mitax_model::counting::landing::{follows_return, follows_target};
use mitax_model::host::Host;
use mitax_model::mechanism::{Experiment, Landing, Mechanism, Pricing, Sampled, Thunk};

/// This address bit is set in the upper half of a cache line, where all ITS thunks are.
const UPPER_HALF: u64 = 0x20;
const PAGE_BITS: u32 = 12;
/// A page is taken for ITS thunks once this many of its addresses are sampled, all in upper halves.
/// Other code does that once in 256 times.
const ITS_PAGE_ADDRESSES: u32 = 8;
const MAX_TRACKED_PAGES: usize = 4096;

/// These functions copy or clear memory. With fast string instructions, those from `copyin` on do
/// so inline.
const COPY_LOOPS: [&str; 23] = [
    "clear_page",
    "clear_page_erms",
    "clear_page_orig",
    "clear_page_rep",
    "clear_user_erms",
    "clear_user_original",
    "clear_user_rep_good",
    "copy_page",
    "copy_user_enhanced_fast_string",
    "copy_user_generic_string",
    "copy_user_generic_unrolled",
    "rep_movs_alternative",
    "rep_stos_alternative",
    "__arch_clear_user",
    "__arch_copy_from_user",
    "__arch_copy_to_user",
    "__pi_clear_page",
    "__pi_copy_page",
    "copyin",
    "copyout",
    "_copy_from_iter",
    "_copy_to_iter",
    "copy_page_from_iter_atomic",
];

/// The thunks that a host runs. Some show in samples outside of any symbol of their own.
#[derive(Clone, Default)]
pub struct Thunks(Vec<Sampled>);

impl Thunks {
    pub fn active_on(host: &Host) -> Self {
        let active = host.mitigations.mechanisms.iter();
        let sampled = active.filter_map(|active| match active.pricing() {
            Pricing::Sampled(sampled) => Some(sampled),
            _ => None,
        });
        Self(sampled.collect())
    }

    /// Returns each experiment that prices some of the thunks, with where their samples land.
    pub(crate) fn replays(&self) -> BTreeMap<Experiment, Landing> {
        self.0.iter().map(|row| (row.replay, row.landing)).collect()
    }

    fn landing(&self, landing: Landing) -> Option<Region> {
        let row = self.0.iter().find(|row| row.landing == landing)?;
        Some(Region::Thunk(row.thunk))
    }
}

pub struct Symbols {
    core: Range<u64>,
    /// The ranges are sorted, and leave out plain kernel code.
    ranges: Vec<(Range<u64>, Region)>,
    thunks: Thunks,
    /// Each page outside the core has a bit for each address sampled, or `None` once one was in a
    /// lower half.
    upper_half_samples: HashMap<u64, Option<u64>>,
    /// The last result is cached, since an idle CPU is sampled at one address over and over.
    last: ((u64, u16), Region),
}

impl Symbols {
    pub fn read(kallsyms: &Path, thunks: Thunks) -> io::Result<Self> {
        Self::parse(
            BufReader::with_capacity(1 << 16, File::open(kallsyms)?),
            thunks,
        )
    }

    fn parse(mut kallsyms: impl BufRead, thunks: Thunks) -> io::Result<Self> {
        let known: Vec<_> = Mechanism::sampled().map(|(_, row)| row).collect();
        let mut ranges = Vec::new();
        let mut open: Option<(u64, Region)> = None;
        let mut core = 0..0;
        let mut line = String::new();
        // The core's text comes first, in the order of its addresses.
        while core.end == 0 && kallsyms.read_line(&mut line)? > 0 {
            if let Some((address, name)) = parse_line(&line) {
                if let Some((start, region)) = open.take_if(|(start, _)| address > *start) {
                    ranges.push((start..address, region));
                }
                open = open.or(region_of(name, &known).map(|region| (address, region)));
                match name {
                    "_stext" => core.start = address,
                    "_etext" => core.end = address,
                    _ => {}
                }
            }
            line.clear();
        }
        if core.is_empty() {
            let cause =
                "its addresses are hidden: grant CAP_SYSLOG, and keep kernel.kptr_restrict below 2";
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
        }
        Ok(Self {
            core,
            ranges,
            thunks,
            upper_half_samples: HashMap::new(),
            last: ((0, 0), Region::User),
        })
    }

    /// Returns the thunks that also get the samples at their mispredicted branch's target.
    pub(crate) fn mispredicted(&self) -> impl Iterator<Item = Thunk> {
        let rows = self
            .thunks
            .0
            .iter()
            .filter(|row| row.landing.is_mispredicted());
        rows.map(|row| row.thunk)
    }

    pub(crate) fn is_in_core(&self, address: u64) -> bool {
        self.core.contains(&address)
    }

    pub(crate) fn sample_region(&mut self, sample: &Sample) -> Region {
        let place = (sample.address, sample.since_target);
        if place != self.last.0 {
            self.last = (place, self.classify(sample));
        }
        self.last.1
    }

    fn classify(&mut self, sample: &Sample) -> Region {
        let region = self.kernel_region(sample.address);
        let into_core = |distance| {
            region == Region::Loaded
                && self
                    .core
                    .contains(&sample.address.wrapping_add_signed(distance))
        };
        if !matches!(region, Region::Kernel | Region::Loaded | Region::Copy) {
            region
        } else if let Some(thunk) = self.thunks.landing(Landing::BranchTarget)
            && follows_target(&sample.code, sample.since_target.into())
        {
            thunk
        } else if let Some(thunk) = self.thunks.landing(Landing::ReturnAddress)
            && follows_return(&sample.code, into_core)
        {
            thunk
        } else {
            region
        }
    }

    fn kernel_region(&mut self, address: u64) -> Region {
        if !self.core.contains(&address) {
            let thunk = self.thunks.landing(Landing::UnnamedPages);
            return thunk
                .filter(|_| self.is_its_page(address))
                .unwrap_or(Region::Loaded);
        }
        let after = self
            .ranges
            .partition_point(|(range, _)| range.end <= address);
        match self.ranges.get(after) {
            Some((range, region)) if range.contains(&address) => *region,
            _ => Region::Kernel,
        }
    }

    /// Guesses whether a page holds ITS thunks, which are made at boot and have no symbols.
    fn is_its_page(&mut self, address: u64) -> bool {
        if self.upper_half_samples.len() > MAX_TRACKED_PAGES {
            self.upper_half_samples.clear();
        }
        let samples = self
            .upper_half_samples
            .entry(address >> PAGE_BITS)
            .or_insert(Some(0));
        *samples = samples
            .filter(|_| address & UPPER_HALF != 0)
            .map(|seen| seen | 1 << (address % 61));
        samples.is_some_and(|seen| seen.count_ones() >= ITS_PAGE_ADDRESSES)
    }
}

/// Classifies a sample. Without symbols, it tells only user code, a syscall's return and the
/// kernel.
pub fn region(symbols: Option<&mut Symbols>, sample: &Sample) -> Region {
    if sample.flags & SAMPLE_AFTER_SYSCALL != 0 {
        Region::SyscallEdge
    } else if sample.flags & SAMPLE_IN_GUEST != 0 {
        // The tick that ends a guest's run is handled in the kernel.
        Region::User
    } else if sample.address.cast_signed() >= 0 {
        slowed_by_microcode(&sample.code).unwrap_or(Region::User)
    } else {
        symbols.map_or(Region::Kernel, |symbols| symbols.sample_region(sample))
    }
}

fn parse_line(line: &str) -> Option<(u64, &str)> {
    let mut fields = line.split_ascii_whitespace();
    Some((
        u64::from_str_radix(fields.next()?, 16).ok()?,
        fields.nth(1)?,
    ))
}

fn region_of(symbol: &str, thunks: &[Sampled]) -> Option<Region> {
    // The compiler's copies of a function have suffixes such as `.isra.0`.
    let name = symbol.split('.').next()?;
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    if let Some(row) = thunks.iter().find(|row| starts(row.symbols)) {
        Some(Region::Thunk(row.thunk))
    } else if starts(&["do_syscall_64", "syscall_enter_from_user_mode", "el0_svc"]) {
        Some(Region::SyscallEdge)
    } else if starts(&["do_user_addr_fault", "el0_da", "el0_ia"]) {
        Some(Region::FaultEdge)
    } else if COPY_LOOPS.contains(&name) {
        Some(Region::Copy)
    } else if starts(&["finish_task_switch", "handle_softirqs", "__do_softirq"])
        || (name.starts_with("_raw_") && name.contains("_unlock_irq"))
    {
        Some(Region::InterruptsOff)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KALLSYMS: &str = "\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _stext
ffffffff81000100 t finish_task_switch.isra.0
ffffffff81000200 T vfs_read
ffffffff81000300 T __indirect_thunk_start
ffffffff81000300 T __x86_indirect_thunk_rax
ffffffff81000300 T an_alias
ffffffff81000320 T __pfx_srso_alias_return_thunk
ffffffff81000330 T srso_alias_return_thunk
ffffffff81000340 T _etext
ffffffffc0000000 t ext4_read\t[ext4]
";

    #[test]
    fn a_range_runs_from_its_symbol_to_the_next_address() {
        let mut symbols = Symbols::parse(KALLSYMS.as_bytes(), Thunks::default()).unwrap();
        for (offset, expected) in [
            (0x1ff, Region::InterruptsOff),
            (0x200, Region::Kernel),
            (0x31f, Region::Thunk(Thunk::Retpoline)),
            (0x320, Region::Kernel),
            (0x335, Region::Thunk(Thunk::ReturnThunk)),
            (0x340, Region::Loaded),
        ] {
            assert_eq!(
                symbols.kernel_region(0xffff_ffff_8100_0000 + offset),
                expected
            );
        }
    }

    #[test]
    fn only_a_page_that_never_runs_in_a_lower_half_holds_its_thunks() {
        let its = Mechanism::sampled().filter(|&(name, _)| name == Mechanism::ItsThunk);
        let its = Thunks(its.map(|(_, row)| row).collect());
        let mut symbols = Symbols::parse(KALLSYMS.as_bytes(), its).unwrap();
        let (thunks, module) = (0xffff_ffff_c010_0000, 0xffff_ffff_c000_0000);
        symbols.kernel_region(module + 0x10);
        for line in 0..20 {
            symbols.kernel_region(thunks + line * 64 + 0x24);
            assert_eq!(symbols.kernel_region(module + 0x1024), Region::Loaded);
            assert_eq!(
                symbols.kernel_region(module + line * 64 + 0x24),
                Region::Loaded
            );
        }
        assert_eq!(
            symbols.kernel_region(thunks + 0x7c),
            Region::Thunk(Thunk::ItsThunk)
        );
    }

    #[test]
    fn hidden_addresses_are_an_error_that_names_the_capability() {
        let hidden = "0000000000000000 T _stext\n0000000000000000 T _etext\n";
        let error = Symbols::parse(hidden.as_bytes(), Thunks::default())
            .err()
            .unwrap();
        assert!(error.to_string().contains("CAP_SYSLOG"));
    }
}
