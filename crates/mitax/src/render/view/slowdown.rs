//! A slowdown, in sentences.

use mitax_model::analysis::update::{Causes, LiveCall, Slowdown, Update};
use mitax_model::cost::{Lack, Rise, Verdict};
use mitax_model::tax::largest;

use super::{amounts, words};
use crate::render::figures::{change, duration, signed};
use crate::render::prose::list;

/// A sentence names at most this many operations or services. The tables have the rest.
const MAX_NAMED: usize = 3;

/// Describes a host that is slower or faster. The first sentence goes on from "Since the update,".
pub fn account(slowdown: &Slowdown) -> Option<Vec<String>> {
    let (ratio, cpus) = slowdown.ratio.zip(slowdown.cpus)?;
    slowdown.verdict().is_a_change().then_some(())?;
    let size = format!(
        "this host is {}: the same work takes {} CPU time, or {} CPUs",
        slowdown.verdict(),
        amounts::rise(ratio),
        signed(cpus.value)
    );
    let operations = (slowdown.operations.iter())
        .filter(|it| it.ratio.value * ratio.value > 0.0)
        .take(MAX_NAMED)
        .map(|it| format!("{} {}%", it.name, change(it.ratio.value * 100.0, 0)));
    let sentences = [
        Some(size),
        slowdown.causes.as_ref().map(split),
        list(operations).map(|it| format!("It shows most in {it}")),
        payers(slowdown),
    ];
    Some(sentences.into_iter().flatten().collect())
}

fn split(causes: &Causes) -> String {
    let sizes = (causes.mechanisms.iter()).map(|(name, it)| (name, it.value.abs()));
    let main = largest(sizes).map_or(String::new(), |name| format!(", mostly {name},"));
    let [mitigations, other] =
        [causes.mitigations, causes.other].map(|it| change(it.value * 100.0, 1));
    format!("Priced mitigations{main} account for {mitigations}%, and other causes for {other}%")
}

fn payers(slowdown: &Slowdown) -> Option<String> {
    let payers = (slowdown.payers().take(MAX_NAMED)).map(|it| {
        format!(
            "{} {:+.1}%",
            words::service_name(&it.name),
            it.ratio.value * 100.0
        )
    });
    list(payers).map(|it| format!("The cost falls most on {it}"))
}

/// Describes a host that as a whole is neither slower nor faster.
pub fn short_of_a_change(update: &Update) -> Vec<String> {
    let Some(slowdown) = &update.slowdown else {
        return Vec::from_iter(update.lacks.map(lack));
    };
    let whole = slowdown.ratio.map_or_else(
        || "Whether the host is slower in all is still being measured".to_owned(),
        same_work,
    );
    [whole].into_iter().chain(payers(slowdown)).collect()
}

/// Gives a figure, and what it means unless that is a clear change.
pub fn same_work(rise: Rise) -> String {
    format!(
        "the same work takes {} CPU time{}",
        amounts::rise(rise),
        doubt(rise)
    )
}

pub fn doubt(rise: Rise) -> &'static str {
    match Verdict::of(rise) {
        Verdict::Unchanged => ", which is no significant change",
        Verdict::Inconclusive => ", which is inconclusive",
        _ => "",
    }
}

fn lack(lack: Lack) -> String {
    let reason = match lack {
        Lack::BaselineBasket => {
            "the baseline has no timings of the basket, as under an older mitax or with no calibration"
        }
        Lack::BaselineMix => "the baseline's syscalls were not both sampled and counted",
        Lack::Basket => "this boot has no timings of the basket",
        Lack::SameSandbox => "only one of the two boots ran mitax under a seccomp filter",
    };
    format!("A slowdown with another cause would go unseen: {reason}")
}

/// Names the service that pays most among those whose live calls contradict the basket.
pub fn disagreement(slowdown: &Slowdown) -> Option<String> {
    slowdown.services.iter().find_map(|service| {
        let call = service.calls.iter().find(|call| call.disagrees)?;
        Some(format!(
            "In {}, {}; other traffic can do that too",
            words::service_name(&service.name),
            live_call(call)
        ))
    })
}

pub fn live_call(call: &LiveCall) -> String {
    format!(
        "live {} calls went from {} to {}, which {} the basket's {}%",
        call.name,
        duration(call.before_seconds.0),
        duration(call.after_seconds.0),
        if call.disagrees {
            "contradicts"
        } else {
            "fits"
        },
        change(call.expected.value * 100.0, 0)
    )
}
