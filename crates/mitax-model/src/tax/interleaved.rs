//! Measures what one mechanism costs a command, from paired runs with and without opting in.

use super::{Bill, Recording};
use crate::mechanism::{Event, Mechanism, Pricing};
use crate::pricing::{Method, UnitCost};
use crate::stats::{Estimate, Margins, Mean, Ratio, Seconds, Signed};

impl Recording {
    /// Returns the share of an opted-in run's CPU time that its control did not need, given at
    /// least two pairs.
    pub fn measured_cost(&self) -> Option<Estimate<Ratio>> {
        let (extra, plain) = self.extra_and_plain_seconds()?;
        // Noise can make the difference negative, but a cost cannot be.
        let cost = Estimate::<Seconds>::around(extra.value.max(0.0), extra.margins());
        let whole = Estimate::<Seconds>::exact(plain.0 + extra.value);
        Some(cost.over(whole)?.at_most(1.0))
    }

    /// Returns the signed difference as a share of a control run's CPU time.
    pub fn measured_change(&self) -> Option<Estimate<Signed<Ratio>>> {
        let (extra, plain) = self.extra_and_plain_seconds()?;
        extra.over(Estimate::<Seconds>::from(plain))
    }

    fn extra_and_plain_seconds(&self) -> Option<(Estimate<Signed<Seconds>>, Seconds)> {
        let plain = &self.interleaved.as_ref()?.plain_cpu_seconds;
        let pairs = self
            .runs
            .iter()
            .zip(plain)
            .filter(|(run, _)| run.exit_status == 0);
        let (extra, plain): (Vec<f64>, Vec<f64>) = pairs
            .map(|(run, plain)| (run.bill.cpu_seconds.0 - plain.0, plain.0))
            .unzip();
        let extra = Mean::of(&extra)?;
        Some((
            Estimate::around(extra.value, Margins::both(extra.margin()?)),
            Seconds(Mean::of(&plain)?.value),
        ))
    }

    /// Returns the mechanisms that the runs turned on. One `prctl` can turn on two.
    pub fn opted_in_to(&self) -> Vec<Mechanism> {
        let exposure = |name: Mechanism| match name.row().pricing {
            Pricing::OptIn(opt_in) => Some(opt_in.exposure),
            _ => None,
        };
        let Some(chosen) = self
            .interleaved
            .as_ref()
            .and_then(|it| exposure(it.mechanism))
        else {
            return Vec::new();
        };
        let mitigations = &self.host.mitigations;
        mitigations.names_where(|it| it.can_be_chosen() && exposure(it.name) == Some(chosen))
    }

    /// Prices each run afresh. A measured cost takes the place of calibration's prices.
    pub fn priced_again(mut self) -> Self {
        if let Some((share, chosen)) = self.measured_cost().zip(self.interleaved.as_ref()) {
            let (replaced, prices) = (self.opted_in_to(), &mut self.profile.prices);
            let is_replaced = |cost: &&mut UnitCost| replaced.contains(&cost.mechanism);
            for cost in prices.unit_costs.iter_mut().filter(is_replaced) {
                (cost.method, cost.seconds) = (Method::Interleaved, Estimate::exact(0.0));
            }
            prices.add(
                chosen.mechanism,
                Event::CpuSecond,
                Method::Interleaved,
                share.retyped(),
            );
        }
        for run in &mut self.runs {
            run.bill = Bill::of_run(&run.counts, &self.profile, run.bill.wall_seconds);
        }
        self
    }
}
