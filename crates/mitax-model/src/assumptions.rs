//! Holds every factor that is set by judgement, each with the source or the check behind it.
//!
//! A factor is the ratio of the truth to what was measured, as its lowest, likeliest and highest
//! value. Where the bias is known, the likeliest is not 1, and it moves the estimate.
//! `docs/accuracy.md` has the checks.

use crate::stats::{Estimate, Ratio, Seconds};

pub type Factor = Estimate<Ratio>;

pub const AS_MEASURED: Factor = Factor::exact(1.0);

/// This is a share of which nothing is known.
pub const ANY_PART: Factor = Factor::new(0.0, 0.5, 1.0);

const fn either_way(times: f64) -> Factor {
    Factor::new(1.0 / times, 1.0, times)
}

/// The drift of a timed loop between moments or boots. Over 16 calibrations on a Zen 5 guest, the
/// steadier prices varied 1.1 to 1.6-fold from the lowest to the highest.
pub const TIMING_DRIFT: Factor = either_way(1.15);

/// The cost of a sequence in kernel code, relative to its replay. In `tests/guest-programs/linux` on Zen 3, a
/// buffer clear costs the same, the untraining up to a quarter less, and an RSB fill up to a fifth
/// more.
pub const REPLAYED_SEQUENCE: Factor = Factor::new(0.75, 1.0, 1.25);

/// What a reference's null syscall and fault leave out, which only adds: KPTI's second page table
/// at fork and exec, and its second TLB flush. In the lab this is nothing for work that only makes
/// syscalls, so it does not move the estimate. It holds `fork-exec` on Skylake.
pub const BEYOND_TIMED_ENTRIES: Factor = Factor::new(1.0, 1.0, 1.15);

/// The cost of a privileged entry in other calls, over its cost in a null syscall. In 68 published
/// on/off pairs, 61 calls lost more than the null syscall, and the worst lost 1.7 times as much
/// (IBPB on entry, in denzel-farmer/KernelSecurityBenchmarks).
pub const ENTRY_IN_OTHER_CALLS: Factor = Factor::new(1.0, 1.0, 1.7);

/// What Safe RET costs for each second that is sampled in it or where it lands. It is more than a
/// second, because a misprediction also slows the code that follows. This is the median and the range
/// for part of the work in `tests/guest-programs/linux` on Zen 3, short of cold. The rest of the work checks it.
pub const SAFE_RET_IN_KERNEL: Factor = Factor::new(1.3, 1.55, 1.9);

/// What retpolines cost for each second that is sampled in them or where they land, found as for Safe RET.
pub const RETPOLINE_IN_KERNEL: Factor = Factor::new(1.1, 1.9, 2.7);

/// The cost of either thunk in kernel code relative to a replay, on a core that runs one
/// instruction at a time. The lab gives 0.86 to 1.12, and no bias.
pub const THUNK_ON_SCALAR_CORE: Factor = Factor::new(0.85, 1.0, 1.15);

/// What a second sampled on a misprediction costs in cold code, over its cost in warm code. Much of
/// that second is a cache miss, which a plain branch would have had too. The same work sets it.
pub const COLD_MISPREDICTION: Factor = Factor::new(0.3, 0.53, 0.75);

/// This much time in user code can leave the next call into the kernel cold. It is what `tests/guest-programs/linux` takes to
/// empty the second-level cache.
pub const COOLING_USER_TIME: Seconds = Seconds(75e-6);

/// A sleep of this length leaves the kernel cold. On a Zen 3 guest, `stat` and a TCP message took 1.4 times
/// as long as in a loop after a millisecond's sleep, and two to four times as long after ten.
pub const COOLING_SLEEP: Seconds = Seconds(5e-3);

/// These calls after such a sleep are cold: a server ends its wait, reads, writes and waits again.
pub const CALLS_AFTER_A_SLEEP: f64 = 4.0;

/// The share of calls that are cold, over what those three suggest. User code may evict less, and
/// long stretches of it may hide in a short mean. Nothing has checked it on a real service.
pub const COLD_CALLS: Factor = either_way(4.0);

/// The cost in real code of a thunk that is only a jump, relative to its replay. The lab's old
/// Intel, where ITS thunks are most of the tax, gives 0.81 to 1.39 with the sampling error in it,
/// and no bias.
pub const JUMP_THUNK: Factor = either_way(1.25);

/// Call-depth tracking has a shift in each function's prologue, which no symbol marks, for each
/// shift and branch in the return thunk (`INCREMENT_CALL_DEPTH` in `nospec-branch.h`). So the
/// prologues cost something, and no more than the thunks.
pub const CALL_DEPTH_PROLOGUES: Factor = Factor::new(1.0, 1.5, 2.0);

/// The cost of a jump through a thunk over the time sampled in it, where the replay shows no
/// samples or no cost. The lab's replay gives 0.99, which checks the middle. The range is only
/// what a replay may give and still be believed: nothing on silicon has checked it.
pub const UNREPLAYED_JUMP: Factor = either_way(4.0);

/// The thunks in the entry code, over those in a null syscall's handler. The lab's check with no
/// reference holds it against reboots, on the AMD model.
pub const THUNKS_AT_ENTRY: Factor = either_way(2.5);

/// The density of thunks in other kernel code, over that in calibration's everyday syscalls. All
/// code returns about as often. The lab's checks of the tax and of predictions hold it.
pub const THUNK_DENSITY: Factor = either_way(1.6);

/// Code with interrupts off has this many times the thunks of calibration's everyday syscalls.
/// Nothing shows how cold it is, and the coldest work in
/// `tests/guest-programs/linux` lost a quarter as much of its time to thunks as it did when warm.
pub const UNSEEN_THUNK_DENSITY: Factor = Factor::new(0.25, 1.0, THUNK_DENSITY.upper);

/// The density of retpolines in one workload: indirect calls crowd into some subsystems. The lab's
/// check of predictions holds it, and on Zen 5 calibration's own density varied 2.9-fold.
pub const INDIRECT_CALL_DENSITY: Factor = either_way(4.0);

/// What IBPB costs a real program, relative to the work that calibration times. Redis and hackbench
/// on Zen 3 and Zen 5 gave 0.46 to 1.71 times a bare ping-pong. Redis on Zen 3 costs about as much
/// as the most expensive kind of work, so that still needs the margin.
pub const BARRIER: Factor = Factor::new(0.45, 1.0, 1.75);

/// How much forced SSBD or STIBP slows a real program, over the basket's loops. With SSBD on Zen 5,
/// five programs gave from nothing (gzip) to 2.6 (Python) times the slowdown of one such loop.
pub const BEYOND_USER_LOOPS: Factor = Factor::new(0.0, 1.0, 3.0);

/// The entry and exit code of a real syscall, over a null syscall's. With the windows off,
/// six workloads on the lab's AMD model gave 0.73 to 1.39.
pub const SYSCALL_EDGE: Factor = either_way(2.0);

/// The events in a second of CPU time between the windows, over those inside them, where the probes
/// disturb the caches and the work's timing. `make accuracy-silicon` checks the counts' bounds.
pub const BETWEEN_WINDOWS: Factor = either_way(1.05);

/// Each window leaves the earlier ones this share of their weight. `make accuracy-silicon` checks
/// the counts that this and the next six give.
pub const WINDOW_DECAY: f64 = 0.7;

/// Fewer windows say next to nothing of how much a rate varies.
pub const MIN_WINDOWS: f64 = 3.0;

/// Two shares of a service's time differ once they are this many standard errors apart.
pub const SIGNIFICANT_ERRORS: f64 = 3.0;

/// The scheduler's clock and the samples' differ by more than this only if one is too coarse.
pub const MAX_CLOCK_RATIO: f64 = 2.0;

/// An opt-in that no window met is bounded as if a task had been looked at this often.
pub const SECONDS_PER_LOOK: f64 = 100e-6;

/// A service's past mix weighs as much as this many new samples. A busy service hardly feels it, and
/// a small one, with a sample or none in an interval, is not taken to have spent all its time in one place.
pub const REMEMBERED_SAMPLES: f64 = 50.0;

/// An event is split by the samples that show it best once they are this many, and before by all.
pub const TRUSTED_SAMPLES: f64 = 10.0;

/// What a probe costs in real work, over its cost in calibration's loop. It may run with cold caches,
/// or overlap with the work around it. Services on Zen 3 came near both ends.
pub const PROBE_IN_WORK: Factor = Factor::new(0.5, 1.0, 3.0);

/// The standard error of a kind of call's share of the time in the windows, over that share, however
/// many samples there are. The probes' time is taken out of it, and is known only so well.
pub const MIX_IN_WINDOWS: Ratio = Ratio(0.1);

/// What an uncalibrated probe adds to one event. Cloudflare's `ebpf_exporter` measured 15 ns for an
/// empty one, a counter takes 130 ns on Zen 3 with Safe RET, and the lab's slowest CPU takes 2 us.
pub const UNCALIBRATED_PROBE: Estimate<Seconds> = Estimate::new(15e-9, 100e-9, 2e-6);

/// The most of a window that uncalibrated probes take. This allows for a syscall that takes eight
/// times as long, which is past `syscount -L`'s 5.6 in `make bench`.
pub const UNCALIBRATED_PROBE_SHARE: Ratio = Ratio(0.875);

/// With more of a null syscall's samples than this in compiled BPF, an inherited seccomp filter is
/// really run. The lab's check of calibration under seccomp holds it.
pub const RUNNING_FILTER_SHARE: Ratio = Ratio(0.01);

/// The standard deviation of a price between calibrations, until a host has shown its own. On
/// Zen 5 most prices varied up to 1.6-fold. `make update-noise` counts the false alerts.
pub const CALIBRATION_SPREAD: Ratio = Ratio(0.25);

/// A smaller change is never `slower` or `faster`, however significant it is.
pub const MINIMUM_EFFECT: Ratio = Ratio(0.005);

/// Work is `unchanged` only if its bounds rule out a change of this size.
pub const NEGLIGIBLE_CHANGE: Ratio = Ratio(0.02);

/// The probability in one tail of a 95% interval, for the size of a change that is known to be
/// real.
pub const INTERVAL_TAIL: f64 = 0.025;

/// The one-sided significance level for a timing that had no reason to change. It is so low because
/// each host tests about ten at each calibration, and a fleet has thousands of hosts.
pub const SIGNIFICANCE_LEVEL: f64 = 1e-4;

/// The time of a program's own code on another model of CPU, relative to what the yardsticks
/// suggest. They use no memory and no vector unit. Nothing has checked it.
pub const USER_CODE_ON_OTHER_CPU: Factor = either_way(1.5);

/// The error of a rise that all calibrations share: that of the counts, and between a loop and
/// real work. In the lab, the fall from turning one mechanism off is up to 19% from the truth.
pub const REPRICING_ERROR: Ratio = Ratio(0.2);

/// How far a share that was sampled under today's work is from that under the baseline's. On the
/// lab's AMD model, the tax of unlike kernel work is within 25% of its middle.
pub const OTHER_WORK_ERROR: Ratio = Ratio(0.4);

/// The tax in a second of live calls, relative to that in the most similar operation of the basket.
/// The lab's check of a cost with no name holds it.
pub const SIMILAR_OPERATION: Factor = either_way(1.25);

/// This share of what an update adds comes once in a call, however long that call is. The rest is
/// spread over its code, as mitigations are. The lab's check of updates holds it.
pub const ONCE_A_CALL: Ratio = Ratio(0.5);

/// With fewer uncontended baskets than this, all of the baskets are compared instead.
pub const MIN_UNCONTENDED_BASKETS: usize = 4;

/// An operation that has moved by a smaller share of its time counts as unchanged.
pub const MIN_OPERATION_CHANGE: f64 = 0.02;

/// An operation's time on another build of one kernel series, over that on this build. Nothing has
/// checked it. Where the two baskets show more, that counts too.
pub const OTHER_BUILD: Factor = either_way(1.05);

/// A basket whose yardsticks are this close to their best ratio had its core to itself. On a Skylake
/// guest such baskets were within 0.5% of it, and the others 10% to 90% above.
pub const UNCONTENDED_TOLERANCE: Ratio = Ratio(0.02);

/// An operation's time beside a busy hyperthread, over what the two yardsticks suggest. That guest
/// gave 0.88 for the null syscall and 1.09 for TCP.
pub const ON_A_SHARED_CORE: Factor = either_way(1.15);

/// The standard deviation of an operation between baskets that had their core to themselves, until
/// a host has shown its own. On that guest it was 0.5% for most, and 4% for the least steady.
pub const BASKET_SPREAD: Ratio = Ratio(0.04);

/// How far apart the speeds of a loop in user code may lie, until a host has shown its own. Sixty
/// baskets on Zen 3 spanned 65% for the interpreter, and 38% for stores and loads.
pub const USER_LOOP_MODES: Ratio = Ratio(0.65);

/// The error in the time with interrupts off, between two series of kernels. A scheduler has many
/// paths, and the basket takes one: from Linux 6.1 to 6.12 in the lab that got 5% slower and
/// another 6% faster, in work that spends half of its time so.
pub const OTHER_SCHEDULER: Ratio = Ratio(0.25);

/// The error that all baskets of one boot may share, as from the layout of memory. The lab's
/// reboots show less, and no real machine could be rebooted to check it.
pub const ONE_BOOT: Ratio = Ratio(0.005);

/// A live call's time on one day, over that on another. Its size, the caches and the core's other
/// thread all move it, and windows count the calls only roughly. Only the lab has checked it.
pub const LIVE_CALL: Factor = either_way(1.4);

/// A virtual machine's rate of exits just before it ends, over that of its life. Shutting down may
/// be quiet, or all input and output. The lab's check of a KVM host holds it for a steady guest.
pub const LAST_INTERVAL_OF_A_GUEST: Factor = Factor::new(0.0, 1.0, 4.0);

/// The kernel's code around one exit of a guest that runs with interrupts off, in cycles. Linux 6.12
/// has about 700 instructions there on AMD, so the lab's check of exits does not test the middle.
/// Nothing has checked it for Intel, or on silicon.
pub const EXIT_CODE_CYCLES: Factor = Factor::new(250.0, 700.0, 2100.0);

/// Advice to batch calls is given where their fixed cost, by the basket, is this share of a
/// program's CPU time. Below it, the program does real work for each call.
pub const WORTH_BATCHING: Ratio = Ratio(1.0 / 3.0);

/// Advice to avoid calls or faults altogether is given from this share.
pub const WORTH_AVOIDING: Ratio = Ratio(0.1);

/// Batching saves this share of the time in a program's reads and writes. Ten times fewer calls save
/// at most nine tenths, and a program may be unable to batch its most expensive ones, as nginx is its replies.
pub const SAVED_BY_BATCHING: Factor = Factor::new(0.0, 0.45, 0.9);

/// Avoiding some calls saves this many times their own time. The program's code around them goes too,
/// and what is left runs with warmer caches and fewer wake-ups. On Zen 3, nginx's `open_file_cache`
/// came to 1.35 with no access log and 1.7 with one.
pub const AROUND_AVOIDED_CALLS: Factor = Factor::new(0.8, 1.0, 2.0);

/// An unmitigated null syscall, in cycles. The cycle counter gives 159, 172 and 179 on Zen 2, Haswell
/// and Cascade Lake, and 212 to 293 on Ice Lake and Neoverse N1 (planetA/fastcall-benchmark-results).
/// `syscall` and `sysret` alone take 138 on Zen 3 (Behrens' thesis), and the lab up to 400. Hosts with
/// audit took up to twice that (Sauthoff, "On the costs of syscalls"), but samples take audit out.
pub const UNMITIGATED_SYSCALL_CYCLES: Factor = Factor::new(140.0, 180.0, 440.0);

// The rest bound what cannot be timed on the host, and come from published measurements. Each is the
// tax in one event. "Behrens' thesis" is "Understanding and Improving the Performance of Mitigating
// Transient Execution Attacks", MIT, 2022.

/// KPTI takes at least these cycles in an entry, for two writes of CR3. One takes 191 on Skylake
/// and 206 on Broadwell (Behrens' thesis).
pub const MIN_KPTI_CYCLES: f64 = 2.0 * 191.0;

/// Legacy IBRS takes at least these cycles in an entry.
/// Its two writes took 203 to 224 ns at 2.8 GHz on Cascade Lake
/// (denzel-farmer/KernelSecurityBenchmarks), and over twice as long on Skylake; see [`UNTIMED_TOGGLE`].
pub const MIN_IBRS_CYCLES: f64 = 203.0 * 2.8;

/// The tax on an entry under enhanced IBRS on Cascade Lake. It adds 11 to 18 ns on bare metal
/// (planetA/fastcall-benchmark-results), and up to 42 in a guest
/// (denzel-farmer/KernelSecurityBenchmarks). Ice Lake servers show nothing, and no figure was found
/// for a later CPU.
pub const EIBRS_ENTRY: Estimate<Seconds> = Estimate::new(0.0, 15e-9, 42e-9);

/// A second in the kernel under enhanced IBRS on those two CPUs. A kernel benchmark slows by 1.6% to 4.8% with
/// the entries in it (Behrens' thesis), and Ice Lake's syscalls by 0.3% at most (planetA, as above).
pub const UNDER_EARLY_EIBRS: Estimate<Seconds> = Estimate::new(0.0, 0.01, 0.05);

/// A second in `seccomp`, where loading a filter flushes every CPU's predictors. On 256 threads of
/// Granite Rapids, stress-ng's test fell from 5,866 to 418 operations a second (Intel's kernel test
/// robot, LKML, 2026). No figure was found for a small host.
pub const LOADING_A_FILTER: Estimate<Seconds> = Estimate::new(0.0, 0.0, 0.93);

/// A second in the kernel, under anything that at worst leaves its indirect branches and returns
/// unpredicted. All Spectre v2 defences together slow a kernel benchmark by 1.5% to 5.8% (Behrens' thesis).
/// Legacy IBRS, which does the worst, slows a deep chain of calls by 37% (Gleixner, "x86/retbleed:
/// Call depth tracking mitigation", LKML, 2022). No figure was found for `BHI_DIS_S`, Automatic IBRS,
/// Reduced Speculation, or enhanced IBRS after Ice Lake.
pub const UNPREDICTED_KERNEL: Estimate<Seconds> = Estimate::new(0.0, 0.02, 0.27);

/// A second in the kernel, under a thunk that could not be sampled. The lab gives 0.01 to 0.15, and
/// with samples, Safe RET took over a third of Redis's time on AMD EPYC guests.
pub const UNSAMPLED_THUNK: Estimate<Seconds> = Estimate::new(0.0, 0.1, 0.5);

/// A second of user code under STIBP. bzip2 loses 0.7% and perlbench 21% (Chen, LKML, 2018). On a
/// Core i9, most programs lose 5% to 8%, and the worst takes 1.5 times as long (Phoronix, 2018, as
/// extremetech.com reports it). No figure was found for AMD's always-on form.
pub const UNDER_STIBP: Estimate<Seconds> = Estimate::new(0.0, 0.05, 0.34);

/// A second under SSBD. Three PARSEC programs on eight CPUs slow by nothing to 34%, and by 4% at the
/// median (Behrens' thesis). Deflate has taken 1.66 times as long (google/gvisor#13331).
pub const UNDER_SSBD: Estimate<Seconds> = Estimate::new(0.0, 0.04, 0.4);

/// A second that is sampled on an instruction that microcode slows, which at most is all tax. Codecs
/// that are dense in gathers take up to three times as long (samtools/htscodecs#92). No figure was
/// found for `RDRAND`.
pub const ON_SLOWED_INSTRUCTION: Estimate<Seconds> = Estimate::new(0.0, 0.67, 1.0);

/// A second in a guest whose huge pages are split: "0-4%" (Bonzini, LKML, 2019).
pub const SPLIT_HUGE_PAGES: Estimate<Seconds> = Estimate::new(0.0, 0.02, 0.04);

/// IBPB takes 340 to 7,370 cycles on eight CPUs, and 1,800 at the median (Behrens' thesis). With the
/// predictions that it discards, it cost a ping-pong 5.5 us on a Zen 5 guest; see [`BARRIER`].
pub const UNTIMED_BARRIER: Estimate<Seconds> = Estimate::new(0.0, 0.6e-6, 10e-6);

/// A write to the speculation control register takes 244 ns on Skylake (dragonflybsd.org, commit
/// 8ed0657196b6). Turning SSBD on or off took 1.75 us on a Zen 5 guest.
pub const UNTIMED_TOGGLE: Estimate<Seconds> = Estimate::new(0.0, 0.25e-6, 2e-6);
