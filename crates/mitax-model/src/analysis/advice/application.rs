//! Suggests what a program could do differently, going by its measured mix of calls.

use super::{Case, Program, Remedy, RemedyKind, Saving};
use crate::assumptions::{
    ANY_PART, AROUND_AVOIDED_CALLS, SAVED_BY_BATCHING, WORTH_AVOIDING, WORTH_BATCHING,
};
use crate::counting::Sites;
use crate::mechanism::{Call, Event, Operation};
use crate::stats::{Estimate, Ratio, Seconds};
use crate::tax::{Bill, Split};

struct CallPattern {
    /// The kinds of call, as the probes count them.
    calls: &'static [Call],
    /// The minimum share of the program's CPU time that the calls' fixed cost must take.
    min_share: Ratio,
    /// The share of the calls' time that the change saves.
    saves: Estimate<Ratio>,
    summary: &'static str,
    change: &'static str,
    risk: &'static str,
}

const PATTERNS: [CallPattern; 4] = [
    CallPattern {
        calls: &[Call::ReadWrite, Call::Socket],
        min_share: WORTH_BATCHING,
        saves: SAVED_BY_BATCHING,
        summary: "Batch many small reads and writes",
        change: "Buffer writes to files and logs, and have clients pipeline or batch their requests.",
        risk: "What is still in a buffer is lost if the program crashes, and a batch makes its first request wait.",
    },
    CallPattern {
        calls: &[Call::Lookup, Call::OpenClose],
        min_share: WORTH_AVOIDING,
        saves: ANY_PART,
        summary: "Look up and open files less often",
        change: "Keep files and connections open, and cache their metadata, as nginx does with open_file_cache.",
        risk: "A file that is changed or replaced goes unnoticed until its entry in the cache expires.",
    },
    CallPattern {
        calls: &[Call::Clock],
        min_share: WORTH_AVOIDING,
        saves: Estimate::exact(1.0),
        summary: "Read the clock without a syscall",
        change: "Make /sys/devices/system/clocksource/clocksource0/current_clocksource one that programs can read \
                 themselves, such as tsc or arch_sys_counter, if available_clocksource beside it lists one. If it is \
                 already, the program reads a CPU-time clock or goes around the C library.",
        risk: "Time can jump with a clock that the kernel has found unstable, or with tsc in a virtual machine \
               that migrates, so do not force either.",
    },
    CallPattern {
        calls: &[Call::Exception],
        min_share: WORTH_AVOIDING,
        saves: ANY_PART,
        summary: "Fault memory in as huge pages",
        change: "If /sys/kernel/mm/transparent_hugepage/enabled is never, set it to madvise. Run it with \
                 GLIBC_TUNABLES=glibc.malloc.hugetlb=1, which glibc has from 2.35, or its own setting for huge pages. \
                 Faults on files and on small mappings stay.",
        risk: "It can take more memory and stall for longer, above all if it forks to save its data, as Redis does.",
    },
];

impl Program {
    /// Returns each remedy with the CPU time that it saves, and the part of that which is tax.
    pub(super) fn remedies(&self, case: &Case) -> Vec<(Remedy, Option<Saving>, Option<Saving>)> {
        let remedy = |pattern: &CallPattern| {
            let remedy = Remedy {
                summary: pattern.summary.to_owned(),
                kind: RemedyKind::Application,
                change: pattern.change.to_owned(),
                service: self.service.clone(),
                risk: Some(pattern.risk.to_owned()),
                ..Remedy::default()
            };
            let of_tax = self.tax_saving(pattern, case);
            let whole = self
                .saving(pattern, case)
                .map(|it| it.each_with(of_tax.unwrap_or_default(), f64::max));
            (remedy, whole, of_tax)
        };
        PATTERNS
            .iter()
            .filter(|it| self.has(it, case))
            .map(remedy)
            .collect()
    }

    fn has(&self, pattern: &CallPattern, case: &Case) -> bool {
        let seconds = |call: Call| call.seconds_and_count(&self.counts).0;
        // The faults of a new process are on pages that it shares, which huge ones would not spare.
        let starts_processes = seconds(Call::Process) > seconds(Call::Exception) * WORTH_AVOIDING.0;
        let fixed: f64 = pattern
            .calls
            .iter()
            .filter_map(|&it| self.fixed_seconds(it, case))
            .sum();
        fixed > pattern.min_share.0 * Event::CpuSecond.value_in(&self.counts)
            && !(pattern.calls.contains(&Call::Exception) && starts_processes)
    }

    /// Returns what the calls of one kind would take if they moved almost no data, as the basket's
    /// do.
    fn fixed_seconds(&self, counted: Call, case: &Case) -> Option<f64> {
        let each = |operation: Operation| {
            Some(case.basket.get(&operation)?.seconds.value / operation.syscalls().max(1.0))
        };
        let time = |call: &Call| Event::CallSecond(*call).value_in(&self.counts);
        let main = counted.parts().max_by(|a, b| time(a).total_cmp(&time(b)))?;
        let entry = each(Operation::NullSyscall)?;
        let (seconds, count) = counted.seconds_and_count(&self.counts);
        let in_call = seconds / count.max(1.0) + entry;
        let distance = |similar: &f64| (in_call / similar).ln().abs();
        let nearest = main
            .similar_operations()
            .iter()
            .filter_map(|&it| each(it))
            .min_by(|a, b| distance(a).total_cmp(&distance(b)));
        Some(count * nearest.map_or(in_call, |similar| similar.min(in_call)))
    }

    /// Estimates the saving as the calls' fixed cost. Its upper bound is all of their time, with
    /// the code around them.
    fn saving(&self, pattern: &CallPattern, case: &Case) -> Option<Saving> {
        let entry = case.basket.get(&Operation::NullSyscall)?.seconds.value;
        let of_kind = |&call: &Call| {
            let (seconds, count) = call.seconds_and_count(&self.counts);
            let fixed = self.fixed_seconds(call, case)?;
            Some(Estimate::<Seconds>::new(
                fixed,
                fixed,
                seconds + count * entry,
            ))
        };
        let in_calls: Option<Estimate<_>> = pattern.calls.iter().map(of_kind).sum();
        let all = Event::CpuSecond.value_in(&self.counts);
        Some(((in_calls? * AROUND_AVOIDED_CALLS).at_most(all) * pattern.saves).retyped())
    }

    fn tax_saving(&self, pattern: &CallPattern, case: &Case) -> Option<Saving> {
        let sites = Sites::from_call_times(&self.counts);
        let split = Split::new(&sites, &self.counts, case.prices, case.host);
        let is_theirs = split.by(|site| {
            site.call
                .is_some_and(|it| pattern.calls.contains(&it.counted_as()))
        });
        let share = is_theirs
            .iter()
            .find(|(it, _)| *it)
            .map_or(0.0, |(_, share)| share.value);
        let tax = Bill::from_events(&self.counts, case.prices, case.host).tax_seconds?;
        Some((tax * share * pattern.saves).retyped())
    }
}
