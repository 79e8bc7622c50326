//! Predicts what a recorded workload would cost on other machines.

use crate::cost::{Cost, Machine, Rise, Setting, Workload, cost};
use crate::mechanism::Mechanism;
use crate::pricing::UnitCost;
use crate::stats::{Count, Estimate, Seconds, Signed};
use crate::tax::Bill;

pub const HOURS_IN_A_MONTH: f64 = 730.0;

#[derive(Clone, Debug)]
pub struct Prediction {
    pub hosts: u32,
    /// What one CPU costs for an hour.
    pub price: Option<f64>,
    pub recorded: Outcome,
    pub predictions: Vec<Outcome>,
}

/// The work on one machine.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub name: String,
    pub cost: Cost,
    pub unit_costs: Vec<UnitCost>,
    pub notes: Vec<String>,
}

impl Prediction {
    /// The workload and each target come with a name to show. Each target loses those of the
    /// mechanisms in `without` that it runs.
    pub fn new(
        (name, Workload { machine, work, .. }): (&str, &Workload),
        targets: &[(String, Machine)],
        without: &[Mechanism],
        hosts: u32,
    ) -> Self {
        let predict = |(name, target): &(String, Machine)| {
            Outcome::new(name, target, cost(work, machine, target)).without(without, &work.bill)
        };
        let mut recorded = Outcome::new(name, machine, Cost::as_it_ran(work, &machine.host));
        recorded.cost.extra_tax = None;
        Self {
            hosts,
            price: None,
            recorded,
            predictions: targets.iter().map(predict).collect(),
        }
    }

    /// Returns the CPUs that `seconds` of each run keep busy, if each host works at the recorded rate.
    pub fn cores(&self, seconds: Estimate<Signed<Seconds>>) -> Estimate<Signed<Count>> {
        (seconds * (f64::from(self.hosts) / self.recorded.cost.bill.wall_seconds.0)).retyped()
    }

    pub fn tax_cores(&self, outcome: &Outcome) -> Option<Estimate<Count>> {
        Some(outcome.cost.bill.tax_cpus()? * f64::from(self.hosts))
    }

    /// Returns `seconds` over the recorded CPU time.
    pub fn rise(&self, seconds: Estimate<Signed<Seconds>>) -> Rise {
        let Seconds(recorded) = self.recorded.cost.bill.cpu_seconds;
        (seconds * recorded.max(f64::EPSILON).recip()).retyped()
    }

    /// Returns what `seconds` of each run cost in a month, if there is a price.
    pub fn monthly_cost(
        &self,
        seconds: Estimate<Signed<Seconds>>,
    ) -> Option<Estimate<Signed<Count>>> {
        Some(self.cores(seconds) * (self.price? * HOURS_IN_A_MONTH))
    }

    /// Returns the whole CPU time of one run under `outcome`, if it is known.
    pub fn cpu_seconds(&self, outcome: &Outcome) -> Option<Estimate<Signed<Seconds>>> {
        let recorded = Estimate::exact(self.recorded.cost.bill.cpu_seconds.0);
        Some((recorded + outcome.cost.extra_cpu.ok()?.whole).at_least(0.0))
    }
}

impl Outcome {
    fn new(name: &str, machine: &Machine, cost: Cost) -> Self {
        Self {
            name: name.to_owned(),
            cost,
            unit_costs: machine.prices.unit_costs.clone(),
            notes: machine.notes.clone(),
        }
    }

    fn without(mut self, mechanisms: &[Mechanism], as_it_ran: &Bill) -> Self {
        let (bill, host) = (&self.cost.bill, &self.cost.host);
        let runs = |it: &&Mechanism| host.mitigations.active(**it).is_some();
        let setting = Setting {
            turns_off: mechanisms.iter().filter(runs).copied().collect(),
            ..Setting::default()
        };
        if setting.turns_off.is_empty() {
            return self;
        }
        let names = Mechanism::list(&setting.turns_off);
        self.name = format!("{} without {names}", self.name);
        for name in setting.turns_off.intersection(&bill.unpriced) {
            self.notes
                .push(format!("{name} is unpriced, so what it saves is unknown."));
        }
        for line in setting.shared_lines(bill, host) {
            self.notes.push(format!(
                "The {line} line cannot be split between its mechanisms, so any part of it may go."
            ));
        }
        self.cost = setting.apply(self.cost, as_it_ran);
        self
    }
}
