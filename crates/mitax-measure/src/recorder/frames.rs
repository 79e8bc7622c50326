//! Symbolizes the frames of sampled stacks. A process's files are opened while it still runs.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;

use blazesym::MaybeDefault;
use blazesym::symbolize::source::{Elf, Kernel, Source};
use blazesym::symbolize::{Input, Symbolizer};
use mitax_host::{parse_lossily, printable};
use mitax_model::counting::{Site, Sites};
use procfs::process::{MMPermissions, MMapPath, MemoryMaps, Process};
use tracing::warn;

use super::perf_map::PerfMap;
use super::process::name_of;
use crate::session::{Addresses, SiteSamples};

const UNKNOWN: &str = "[unknown]";
const COMPILED: &str = "[compiled at run time]";
/// A JIT frame is this mark and its address until it is named. No printable name has the mark.
const PENDING: char = '\0';
/// Flame graphs mark kernel frames with this suffix.
const IN_KERNEL: &str = "_[k]";
const MAX_FILES: usize = 256;
const MAX_PROCESSES: usize = 4096;
/// A whole stack has this many frames, since even `main` is called by the C library's start-up
/// code.
const MIN_WHOLE_FRAMES: usize = 3;
/// A warning needs this many samples, since fewer may be only a program's start.
const MIN_JUDGED_SAMPLES: f64 = 20.0;

type FileId = ((i32, i32), u64);
/// An offset in a file, or an address in the kernel.
type SymbolKey = (Option<FileId>, u64);

struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    file: FileId,
    /// This name is shown for code that has no symbol.
    name: String,
}

pub struct Frames {
    symbolizer: Symbolizer,
    /// The mappings by PID and process name, which `exec` changes, with the batch that read them.
    mappings: HashMap<(u32, String), (u64, Vec<Mapping>)>,
    batch: u64,
    files: HashMap<FileId, File>,
    perf_maps: HashMap<u32, PerfMap>,
    /// Symbols are cached, since a lookup takes longer than the time between two samples.
    symbols: RefCell<HashMap<SymbolKey, Option<String>>>,
    /// Each program has a count of its samples with a truncated stack, and one with a whole stack.
    walks: BTreeMap<String, [f64; 2]>,
}

impl Frames {
    pub fn new() -> Self {
        let frames = Self {
            symbolizer: Symbolizer::builder().enable_auto_reload(false).build(),
            mappings: HashMap::new(),
            batch: 0,
            files: HashMap::new(),
            perf_maps: HashMap::new(),
            symbols: RefCell::default(),
            walks: BTreeMap::new(),
        };
        // Reads the kernel's symbols now, while no sample waits.
        frames.symbol((None, u64::MAX));
        frames
    }

    /// Lets each process's mappings be read once more.
    pub fn begin_batch(&mut self) {
        self.batch += 1;
        if self.mappings.len() > MAX_PROCESSES {
            self.mappings.clear();
        }
    }

    /// Returns the frames, outermost first, with the syscall between the user's and the kernel's.
    pub fn stack(&mut self, sampled: &SiteSamples) -> Vec<String> {
        let (site, addresses) = (&sampled.site, &sampled.addresses);
        let mut stack = site.pid.map_or(Vec::new(), |pid| {
            self.in_process((pid, site.process.clone()), addresses, sampled.hits.samples)
        });
        stack.extend(site.call.map(|_| site.cause().to_owned() + IN_KERNEL));
        let name = |address| self.symbol((None, address)).unwrap_or(UNKNOWN.to_owned()) + IN_KERNEL;
        stack.extend(calls(&addresses.kernel).rev().map(name));
        stack
    }

    /// Names the frames that were compiled at run time, as far as their perf maps do by now.
    pub fn name_compiled(&self, sites: Sites, is_final: bool) -> Sites {
        let address_of = |frame: &String| frame.strip_prefix(PENDING)?.parse::<u64>().ok();
        let mut wanted = HashMap::<_, BTreeMap<_, _>>::new();
        for site in sites.0.keys() {
            let addresses = site.stack.iter().filter_map(address_of);
            wanted
                .entry(site.pid)
                .or_default()
                .extend(addresses.map(|it| (it, None)));
        }
        for (pid, addresses) in &mut wanted {
            pid.and_then(|pid| self.perf_maps.get(&pid))
                .inspect(|map| map.name(addresses));
        }
        let named = |(mut site, hits): (Site, _)| {
            for frame in &mut site.stack {
                if let Some(name) = address_of(frame).map(|it| wanted[&site.pid][&it].clone())
                    && let Some(name) = name.or(is_final.then(|| COMPILED.to_owned()))
                {
                    *frame = name;
                }
            }
            (site, hits)
        };
        sites.0.into_iter().map(named).collect()
    }

    /// Warns of each program whose stacks are mostly cut short, or whose frames mostly have no name.
    pub fn warn_of_poor_stacks(&self, sites: &Sites) {
        for (name, &[cut, whole]) in &self.walks {
            if is_mostly(cut, whole) {
                warn!(
                    "{name} or its C library has no frame pointers, so its stacks are cut short: build it with -fno-omit-frame-pointer, or give Java -XX:+PreserveFramePointer"
                );
            }
        }
        for warning in unnamed_frames(sites) {
            warn!("{warning}");
        }
    }

    fn in_process(
        &mut self,
        process: (u32, String),
        addresses: &Addresses,
        samples: f64,
    ) -> Vec<String> {
        let Some(&innermost) = addresses.user.first() else {
            return Vec::new();
        };
        let is_current = self.mappings.get(&process).is_some_and(|(batch, all)| {
            *batch == self.batch || all.iter().any(|it| it.addresses.contains(&innermost))
        });
        if !is_current {
            let read = self.read_mappings(&process);
            let (batch, known) = self.mappings.entry(process.clone()).or_default();
            *batch = self.batch;
            *known = read.unwrap_or(std::mem::take(known));
        }
        let mappings = &self.mappings[&process].1;
        let name = |address: u64| {
            let mapping = mappings.iter().find(|it| it.addresses.contains(&address))?;
            if mapping.name == COMPILED {
                return Some(format!("{PENDING}{address}"));
            }
            let offset = address - mapping.addresses.start + mapping.offset;
            let symbol = self.symbol((Some(mapping.file), offset));
            Some(symbol.unwrap_or_else(|| mapping.name.clone()))
        };
        // A walk with no frame pointers soon leaves the code.
        let mut names: Vec<_> = calls(&addresses.user).map_while(name).collect();
        let is_whole = names.len() >= MIN_WHOLE_FRAMES;
        let caller = name(addresses.wrappers_caller.saturating_sub(1));
        if names.is_empty() {
            return vec![UNKNOWN.to_owned()];
        } else if let Some(caller) =
            caller.filter(|it| !names.iter().take(2).any(|name| name == it))
        {
            names.insert(1, caller);
        }
        self.walks.entry(process.1).or_default()[usize::from(is_whole)] += samples;
        names.reverse();
        names
    }

    fn read_mappings(&mut self, (pid, name): &(u32, String)) -> Option<Vec<Mapping>> {
        // The process has run `exec`, or the PID is from another namespace.
        (name_of(pid.cast_signed()).ok()? == *name).then_some(())?;
        // A main thread that has ended shows no mappings, though the others still run.
        let mut threads = Process::new(pid.cast_signed())
            .ok()?
            .tasks()
            .ok()?
            .flatten();
        let (thread, maps) = threads.find_map(|thread| {
            let maps: MemoryMaps = parse_lossily(format!("/proc/{}/maps", thread.tid)).ok()?;
            (!maps.0.is_empty()).then_some((thread.tid, maps))
        })?;
        let mut mappings = Vec::new();
        for map in maps
            .into_iter()
            .filter(|it| it.perms.contains(MMPermissions::EXECUTE))
        {
            let (file, (start, end)) = ((map.dev, map.inode), map.address);
            let name = match &map.pathname {
                // .NET keeps its compiled code in such a file.
                MMapPath::Path(path)
                    if !path.to_string_lossy().starts_with("/memfd:doublemapper") =>
                {
                    format!("[{}]", printable(path.file_name()?.as_encoded_bytes()))
                }
                MMapPath::Vdso | MMapPath::Vsyscall => "[vdso]".to_owned(),
                _ => COMPILED.to_owned(),
            };
            if name == COMPILED && self.perf_maps.len() < MAX_FILES {
                self.perf_maps
                    .extend(PerfMap::for_thread(thread).map(|it| (*pid, it)));
            }
            if self.files.len() < MAX_FILES && !self.files.contains_key(&file) && map.inode > 0 {
                // Only a plain file is opened: a mapping can be of a device.
                let path = format!("/proc/{thread}/map_files/{start:x}-{end:x}");
                let is_plain = std::fs::metadata(&path).is_ok_and(|it| it.is_file());
                if is_plain && let Ok(opened) = File::open(path) {
                    self.files.insert(file, opened);
                }
            }
            mappings.push(Mapping {
                addresses: start..end,
                offset: map.offset,
                file,
                name,
            });
        }
        (!mappings.is_empty()).then_some(mappings)
    }

    fn symbol(&self, place: SymbolKey) -> Option<String> {
        let mut known = self.symbols.borrow_mut();
        known
            .entry(place)
            .or_insert_with(|| self.look_up(place))
            .clone()
    }

    fn look_up(&self, (file, at): SymbolKey) -> Option<String> {
        let (source, input) = if let Some(file) = file {
            let path = format!("/proc/self/fd/{}", self.files.get(&file)?.as_raw_fd());
            (Source::Elf(Elf::new(path)), Input::FileOffset(at))
        } else {
            let kernel = Kernel {
                vmlinux: MaybeDefault::None,
                debug_syms: false,
                ..Kernel::default()
            };
            (Source::Kernel(kernel), Input::AbsAddr(at))
        };
        let found = self.symbolizer.symbolize_single(&source, input).ok()?;
        Some(printable(&*found.into_sym()?.name))
    }
}

fn is_mostly(bad: f64, good: f64) -> bool {
    bad > good && bad >= MIN_JUDGED_SAMPLES
}

/// Returns a warning for each program whose frames cannot be named.
fn unnamed_frames(sites: &Sites) -> Vec<String> {
    // A runtime's own frames outnumber the compiled ones, so those are judged by whole stacks.
    let (mut stacks, mut frames) = (BTreeMap::new(), BTreeMap::new());
    for (site, hits) in &sites.0 {
        let count = |all: &mut BTreeMap<_, [f64; 2]>, is_good| {
            all.entry(&site.process).or_default()[usize::from(is_good)] += hits.samples;
        };
        count(&mut stacks, !site.stack.iter().any(|it| it == COMPILED));
        for frame in site.stack.iter().filter(|it| !it.ends_with(IN_KERNEL)) {
            count(&mut frames, !frame.starts_with('['));
        }
    }
    let warning = |(name, [unnamed, named]): (&String, [f64; 2])| {
        let [with_compiled, without] = stacks[name];
        if is_mostly(with_compiled, without) {
            return Some(format!(
                "{name} has code that no perf map names: give Java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or Node --perf-basic-prof"
            ));
        }
        is_mostly(unnamed, named).then(|| {
            format!(
                "most of the frames of {name} cannot be named: use a build that is not stripped"
            )
        })
    };
    frames.into_iter().filter_map(warning).collect()
}

/// Returns whether a stack is in a probe or on the way to one. That is overhead, and pays no tax.
pub fn is_in_a_probe(stack: &[String]) -> bool {
    const PATH_TO_PROBES: [&str; 7] = [
        "syscall_trace_enter",
        "trace_syscall_enter",
        "syscall_exit_work",
        "syscall_trace_exit",
        "__traceiter_",
        "__bpf_trace_",
        "bpf_trace_run",
    ];
    let mut in_kernel = stack.iter().filter(|frame| frame.ends_with(IN_KERNEL));
    in_kernel.any(|frame| PATH_TO_PROBES.iter().any(|name| frame.starts_with(name)))
}

/// Moves each return address back into its call, which may be its function's last instruction.
fn calls(addresses: &[u64]) -> impl DoubleEndedIterator<Item = u64> {
    addresses
        .iter()
        .enumerate()
        .map(|(depth, address)| address - u64::from(depth > 0))
}

#[cfg(test)]
mod tests {
    use mitax_model::counting::Hits;

    use super::*;

    fn warnings(stack: &[&str]) -> String {
        let site = Site {
            stack: stack.iter().map(ToString::to_string).collect(),
            ..Site::default()
        };
        let hits = Hits {
            samples: 100.0,
            ..Hits::default()
        };
        unnamed_frames(&Sites([(site, hits)].into())).concat()
    }

    #[test]
    fn one_compiled_frame_among_a_runtimes_many_asks_for_a_perf_map() {
        let mut stack = vec!["node::Run"; 30];
        assert_eq!(warnings(&stack), "");
        stack.insert(20, COMPILED);
        assert!(warnings(&stack).contains("no perf map"));
    }

    #[test]
    fn a_stripped_program_is_named_whatever_the_kernels_frames() {
        assert!(warnings(&["[app]", "a_[k]", "b_[k]"]).contains("not stripped"));
    }
}
