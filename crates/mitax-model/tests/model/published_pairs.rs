//! What others have timed with mitigations on and off, against mitax's prices with no reference.
//!
//! mitax is given what it could have measured on the mitigated boot: the null syscall, the clock, and
//! each call's time. The same pairs set the cycles of an unmitigated syscall, eIBRS's range and the
//! upper bound for other calls. So this keeps the prices true to them, and is no independent check.

use mitax_model::counting::{Breakdown, Measurements, Region, Round};
use mitax_model::host::Host;
use mitax_model::mechanism::Mechanism::{
    self, BufferClear, Eibrs, IbpbEntry, Ibrs, Kpti, Retpoline,
};
use mitax_model::mechanism::{ActiveMechanism, Event, Experiment, Operation, Policy};
use mitax_model::pricing::Profile;
use mitax_model::stats::{Estimate, Seconds, median};
use mitax_model::tax::Bill;

/// One host. The first call is the null syscall.
struct Study {
    cpu_id: &'static str,
    gigahertz: f64,
    /// Each call's syscalls, and its nanoseconds with mitigations off.
    calls: &'static [(f64, f64)],
    /// Each boot's mechanisms, and the nanoseconds of each call.
    boots: &'static [(&'static [Mechanism], &'static [f64])],
}

/// The first four are from planetA/fastcall-benchmark-results at 7d99e01: a null syscall and a null
/// `ioctl`, each also with a copy of 64 bytes. The mechanisms follow from the CPU and the boot options.
/// The last is from denzel-farmer/KernelSecurityBenchmarks at 7aef4d3: the medians of lmbench's null,
/// read, write, stat, fstat, open and close, and select on 10, 100 and 500 files.
const STUDIES: [Study; 5] = [
    Study {
        cpu_id: "GenuineIntel-6-60-3",
        gigahertz: 3.6,
        calls: &[(1.0, 46.74), (1.0, 58.40), (1.0, 72.77), (1.0, 96.83)],
        boots: &[(
            &[Kpti, BufferClear, Retpoline],
            &[355.71, 369.17, 410.51, 431.29],
        )],
    },
    Study {
        cpu_id: "GenuineIntel-6-85-7",
        gigahertz: 3.8,
        calls: &[(1.0, 45.16), (1.0, 79.84), (1.0, 78.86), (1.0, 130.63)],
        boots: &[(&[Eibrs], &[56.53, 90.39, 96.97, 147.03])],
    },
    Study {
        cpu_id: "GenuineIntel-6-106-6",
        gigahertz: 2.9,
        calls: &[(1.0, 86.77), (1.0, 125.16), (1.0, 99.73), (1.0, 167.41)],
        boots: &[(&[Eibrs], &[86.69, 124.60, 97.97, 165.53])],
    },
    Study {
        cpu_id: "GenuineIntel-6-106-6",
        gigahertz: 3.0,
        calls: &[(1.0, 67.48), (1.0, 102.87), (1.0, 79.59), (1.0, 145.71)],
        boots: &[(&[Eibrs], &[67.41, 103.16, 79.53, 145.91])],
    },
    Study {
        cpu_id: "GenuineIntel-6-85-7",
        gigahertz: 2.8,
        calls: &[
            (1.0, 60.8),
            (1.0, 115.6),
            (1.0, 99.1),
            (1.0, 483.0),
            (1.0, 148.7),
            (2.0, 807.0),
            (1.0, 235.8),
            (1.0, 988.2),
            (1.0, 4340.9),
        ],
        boots: &[
            (
                &[BufferClear],
                &[
                    239.3, 296.8, 275.7, 662.8, 332.9, 1166.8, 420.1, 1171.2, 4538.3,
                ],
            ),
            (
                &[BufferClear, Kpti],
                &[
                    408.9, 470.6, 447.9, 852.2, 514.6, 1504.7, 588.4, 1339.9, 4730.9,
                ],
            ),
            (
                &[BufferClear, Ibrs],
                &[
                    453.1, 515.0, 502.3, 900.0, 547.9, 1635.4, 628.8, 1375.8, 4752.2,
                ],
            ),
            (
                &[BufferClear, Eibrs],
                &[
                    251.6, 321.1, 308.1, 695.2, 356.6, 1251.1, 431.7, 1181.3, 4565.2,
                ],
            ),
            (
                &[BufferClear, Retpoline],
                &[
                    255.5, 328.9, 311.2, 732.6, 367.9, 1298.6, 424.8, 1171.0, 4577.2,
                ],
            ),
            (
                &[BufferClear, IbpbEntry],
                &[
                    1166.6, 1266.5, 1256.2, 1981.1, 1306.3, 4047.7, 1427.6, 2176.3, 5597.4,
                ],
            ),
        ],
    },
];

impl Study {
    fn profile(&self, mechanisms: &[Mechanism], null_nanoseconds: f64) -> Profile {
        let mut host = Host {
            cpu_id: self.cpu_id.into(),
            ..Host::default()
        };
        let always = |&name| ActiveMechanism {
            name,
            policy: Policy::Always,
            variant: None,
        };
        host.mitigations.mechanisms = mechanisms.iter().map(always).collect();
        let yardstick = Round {
            seconds: Estimate::exact(
                f64::from(Operation::YARDSTICK_CYCLES) / self.gigahertz * 1e-9,
            ),
            ..Round::default()
        };
        // Samples that are all at the edge give the highest lower bound.
        let mut samples = Breakdown::default();
        samples.0[Region::SyscallEdge] = 10_000;
        let measured = Measurements {
            breakdowns: [(Experiment::NullSyscall, samples)].into(),
            timings: [(
                Experiment::NullSyscall,
                Estimate::exact(null_nanoseconds * 1e-9),
            )]
            .into(),
            basket: [(Operation::Yardstick, yardstick)].into(),
            ..Measurements::default()
        };
        Profile::new(host, measured, None)
    }

    /// Each call's true tax and its estimate, as shares of its time.
    fn cases(&self) -> Vec<(f64, Estimate<Seconds>)> {
        let mut cases = Vec::new();
        for &(mechanisms, times) in self.boots {
            let profile = self.profile(mechanisms, times[0]);
            for (&(syscalls, off), &on) in self.calls.iter().zip(times) {
                let seconds = on * 1e-9;
                let events = [
                    (Event::Syscall, syscalls),
                    (Event::CpuSecond, seconds),
                    (Event::KernelSecond, seconds),
                ];
                let events = events.map(|(event, amount)| (event, Estimate::exact(amount)));
                let bill = Bill::from_events(&events.into(), &profile.prices, &profile.host);
                cases.push((
                    (1.0 - off / on).max(0.0),
                    bill.tax_seconds.unwrap() * seconds.recip(),
                ));
            }
        }
        cases
    }
}

#[test]
fn published_pairs_are_priced_within_their_bounds_and_15_percent_at_the_median() {
    let cases: Vec<_> = STUDIES.iter().flat_map(Study::cases).collect();
    for (truth, tax) in &cases {
        assert!(
            (tax.lower..=tax.upper).contains(truth),
            "{truth} is not in {tax:?}"
        );
    }
    // Ice Lake pays next to nothing, so its errors are judged in points of CPU time.
    let (taxed, untaxed): (Vec<_>, Vec<_>) = cases.iter().partition(|(truth, _)| *truth > 0.005);
    assert!(
        untaxed.iter().all(|(_, tax)| tax.value < 0.02),
        "{untaxed:?}"
    );
    let errors: Vec<f64> = taxed
        .iter()
        .map(|(truth, tax)| (tax.value / truth - 1.0).abs())
        .collect();
    let worst = errors.iter().copied().fold(0.0, f64::max);
    let middle = median::<Seconds>(errors).unwrap().value;
    println!(
        "{} pairs, {} taxed: median error {middle:.3}, worst {worst:.3}",
        cases.len(),
        taxed.len()
    );
    assert!(middle <= 0.15, "{middle}");
}
