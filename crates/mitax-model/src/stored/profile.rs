//! Defines the file that `mitax calibrate` writes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::parts::{Bounded, Named, each, named, unnamed, values};
use crate::counting::{Basket, Breakdown, CoreKind, Measurements, Region, Round};
use crate::host::Host;
use crate::mechanism::{Event, Experiment, Mechanism, Operation};
use crate::pricing::{BasketPrices, Method, PriceList, Profile, UnitCost};
use crate::stats::Count;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProfileFile {
    kind: String,
    format: u32,
    host: Host,
    measurements: MeasurementFields,
    #[serde(default)]
    operations: Vec<OperationFields>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_cores: Vec<MeasuredFields>,
    /// What the operations would take here with no mitigations, if there was a reference.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unmitigated_operations: Vec<OperationFields>,
    unit_costs: Vec<CostFields>,
    in_boundary: Vec<Mechanism>,
    notes: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    from_trial: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct OperationFields {
    name: Named<Operation>,
    seconds: Bounded,
    page_faults: Count,
}

impl OperationFields {
    fn from_basket(basket: Basket) -> Vec<Self> {
        let fields = |(operation, round): (_, Round)| Self {
            name: Named(operation),
            seconds: round.seconds.into(),
            page_faults: round.page_faults,
        };
        basket.into_iter().map(fields).collect()
    }

    fn to_basket(all: Vec<Self>) -> Basket {
        let round = |fields: Self| {
            let round = Round {
                seconds: fields.seconds.into(),
                page_faults: fields.page_faults,
            };
            (fields.name.0, round)
        };
        all.into_iter().map(round).collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct MeasurementFields {
    timings: BTreeMap<Experiment, Bounded>,
    breakdowns: BTreeMap<Experiment, BreakdownFields>,
    /// The first release could store a PMU's samples here. Nothing reads them.
    interrupts_off: Option<BTreeMap<String, u32>>,
    filtered: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    core: Option<CoreKind>,
}

/// The measurements of one kind of core.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeasuredFields {
    measurements: MeasurementFields,
    operations: Vec<OperationFields>,
}

impl From<Measurements> for MeasuredFields {
    fn from(measured: Measurements) -> Self {
        Self {
            measurements: MeasurementFields {
                timings: values(measured.timings),
                breakdowns: values(measured.breakdowns),
                interrupts_off: None,
                filtered: measured.filtered,
                core: measured.core,
            },
            operations: OperationFields::from_basket(measured.basket),
        }
    }
}

impl From<MeasuredFields> for Measurements {
    fn from(fields: MeasuredFields) -> Self {
        Self {
            basket: OperationFields::to_basket(fields.operations),
            timings: values(fields.measurements.timings),
            breakdowns: values(fields.measurements.breakdowns),
            filtered: fields.measurements.filtered,
            core: fields.measurements.core,
            other_cores: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BreakdownFields(BTreeMap<Named<Region>, u32>);

impl From<Breakdown> for BreakdownFields {
    fn from(samples: Breakdown) -> Self {
        Self(named(samples.0))
    }
}

impl From<BreakdownFields> for Breakdown {
    fn from(fields: BreakdownFields) -> Self {
        Self(unnamed(fields.0))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CostFields {
    mechanism: Mechanism,
    event: Named<Event>,
    method: Method,
    seconds: Bounded,
}

impl ProfileFile {
    pub const KIND: &str = "profile";
    pub const FORMAT: u32 = 1;
}

impl From<Profile> for ProfileFile {
    fn from(mut profile: Profile) -> Self {
        let unmitigated = profile.prices.basket.take().map(|prices| prices.there);
        let others = std::mem::take(&mut profile.measurements.other_cores);
        let first = MeasuredFields::from(profile.measurements);
        Self {
            kind: Self::KIND.to_owned(),
            format: Self::FORMAT,
            host: profile.host,
            measurements: first.measurements,
            operations: first.operations,
            other_cores: each(others),
            unmitigated_operations: OperationFields::from_basket(unmitigated.unwrap_or_default()),
            unit_costs: each(profile.prices.unit_costs),
            in_boundary: profile.prices.in_boundary,
            notes: profile.notes,
            from_trial: profile.is_from_trial,
        }
    }
}

impl From<ProfileFile> for Profile {
    fn from(file: ProfileFile) -> Self {
        let first = MeasuredFields {
            measurements: file.measurements,
            operations: file.operations,
        };
        let measurements = Measurements {
            other_cores: each(file.other_cores),
            ..first.into()
        };
        let unmitigated = OperationFields::to_basket(file.unmitigated_operations);
        Self {
            host: file.host,
            prices: PriceList {
                basket: BasketPrices::between(&measurements, unmitigated),
                unit_costs: each(file.unit_costs),
                in_boundary: file.in_boundary,
            },
            measurements,
            notes: file.notes,
            is_from_trial: file.from_trial,
        }
    }
}

impl From<UnitCost> for CostFields {
    fn from(cost: UnitCost) -> Self {
        Self {
            mechanism: cost.mechanism,
            event: Named(cost.event),
            method: cost.method,
            seconds: cost.seconds.into(),
        }
    }
}

impl From<CostFields> for UnitCost {
    fn from(fields: CostFields) -> Self {
        Self {
            mechanism: fields.mechanism,
            event: fields.event.0,
            method: fields.method,
            seconds: fields.seconds.into(),
        }
    }
}
