//! What the measuring thread hands to the views. None of it changes afterwards.

use std::collections::BTreeMap;
use std::time::Instant;

use mitax_model::analysis::history::Entry;
use mitax_model::analysis::update::Update;
use mitax_model::cost::Workload;
use mitax_model::counting::Basket;
use mitax_model::mechanism::Operation;
use mitax_model::tax::Identity;
use mitax_model::tax::snapshot::Snapshot;

pub struct Published {
    pub snapshot: Snapshot,
    /// This is `None` where no history is kept, as under `top --measure`.
    pub history: Option<HistoryStatus>,
    pub at: Instant,
}

#[derive(Clone, Default)]
pub struct HistoryStatus {
    /// This says what the last change of fingerprint did to the cost.
    pub update: Option<Update>,
    /// This is the typical basket of the current entry.
    pub basket: Basket,
    pub operation_weights: BTreeMap<Operation, f64>,
    /// These are the identities of the services in any entry.
    pub identities: BTreeMap<String, Identity>,
    /// This says whether the last attempt to save the history worked.
    pub is_saved: bool,
}

impl HistoryStatus {
    pub fn new(entries: &[Entry]) -> Self {
        (entries.last()).map_or_else(Self::default, |current| Self {
            update: Some(Update::of(current, entries)),
            basket: current.baskets.typical(),
            operation_weights: Workload::from(current).operation_weights(),
            identities: entries
                .iter()
                .flat_map(|it| it.identities.clone())
                .collect(),
            is_saved: false,
        })
    }
}

impl Published {
    pub fn now(snapshot: Snapshot, history: Option<HistoryStatus>) -> Self {
        Self {
            snapshot,
            history,
            at: Instant::now(),
        }
    }

    pub fn update(&self) -> Option<&Update> {
        self.history.as_ref()?.update.as_ref()
    }
}
