//! Checks the kernel's busy time against the sampler.
//!
//! `/proc/stat` charges each tick whole to what it finds running, so work that keeps step with the
//! tick reads as all of a CPU or as none of it. Idle time cannot stand in: from Linux 7.2 it comes
//! partly from the tick too. The sampler keeps step with nothing.

use mitax_host::counters::Counters;
use mitax_model::evidence::Evidence;
use mitax_model::region::Samples;
use mitax_model::statistics::poisson;

use crate::free_counters::total;

/// The sampler misses some time with interrupts off, and its own cost is only estimated.
const SAMPLER_MODEL_ERROR: f64 = 1.2;

/// What to add to the `counted_seconds` of work on a whole host. Zero unless the samples rule them out.
pub fn correction(counted_seconds: f64, host: &Counters, evidence: &Evidence) -> f64 {
    let samples = (evidence.owners.values()).fold(Samples::default(), |sum, owner| {
        sum + owner.outside_windows + owner.inside_windows
    });
    if samples.count() == 0.0 {
        return 0.0;
    }
    let in_tasks = poisson(samples.count()) * (samples.seconds() / samples.count());
    let possible = in_tasks.widened(SAMPLER_MODEL_ERROR);
    // Only the kernel counts interrupts on an idle CPU, and only the sampler may count stolen time.
    let interrupts = total(host, |cpu| cpu.interrupt_seconds);
    let stolen = total(host, |cpu| cpu.stolen_seconds);
    if counted_seconds < possible.lower - stolen {
        in_tasks.value - stolen - counted_seconds
    } else if counted_seconds > possible.upper + interrupts {
        in_tasks.value + interrupts - counted_seconds
    } else {
        0.0
    }
}

#[cfg(test)]
mod tests {
    use mitax_host::counters::CpuTime;
    use mitax_model::region::Region;

    use super::*;

    /// Each sample stands for 10 ms.
    fn checked(counted_seconds: f64, samples: f64, cpu: CpuTime) -> String {
        let mut evidence = Evidence::default();
        let seen = &mut evidence.owner("/a").outside_windows;
        seen.record(Region::User, samples, samples / 100.0);
        let host = Counters {
            cpus: [(0, cpu)].into(),
            ..Counters::default()
        };
        let seconds = counted_seconds + correction(counted_seconds, &host, &evidence);
        format!("{seconds:.2}")
    }

    #[test]
    fn the_kernels_count_stands_unless_the_samples_rule_it_out() {
        let cpu = CpuTime::default();
        assert_eq!(checked(0.8, 100.0, cpu), "0.80");
        assert_eq!(checked(1.3, 100.0, cpu), "1.30");
        assert_eq!(checked(5.0, 0.0, cpu), "5.00");
        assert_eq!(checked(0.1, 100.0, cpu), "1.00");
        assert_eq!(checked(10.0, 100.0, cpu), "1.00");
    }

    #[test]
    fn interrupts_and_stolen_time_explain_a_difference() {
        let cpu = CpuTime {
            interrupt_seconds: 2.0,
            stolen_seconds: 0.5,
            ..CpuTime::default()
        };
        assert_eq!(checked(3.2, 100.0, cpu), "3.20");
        assert_eq!(checked(0.4, 100.0, cpu), "0.40");
        assert_eq!(checked(10.0, 100.0, cpu), "3.00");
        assert_eq!(checked(0.1, 100.0, cpu), "0.50");
    }
}
