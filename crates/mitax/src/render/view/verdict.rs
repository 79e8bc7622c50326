//! An update, in the sentences that the log and every view show.

use std::fmt::Display;

use mitax_model::analysis::update::{Difference, Effect, Fact, Update, UpdateState};
use mitax_model::assumptions::MINIMUM_EFFECT;
use mitax_model::cost::Verdict;
use serde::{Deserialize, Serialize};

use super::{slowdown, words};
use crate::render::document::{Callout, Colour};
use crate::render::figures::change;
use crate::render::prose::{escaped, list};

/// This says what a change of kernel or mode did to the cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UpdateVerdict {
    pub state: UpdateState,
    #[serde(default)]
    pub slowdown: Option<Verdict>,
    pub text: String,
    /// This is the first sentence of the text. An older daemon leaves it out.
    #[serde(default)]
    pub summary: Option<String>,
}

impl UpdateVerdict {
    pub fn on(update: &Update) -> Self {
        let sentences = sentences(update);
        Self {
            state: update.state,
            slowdown: update.verdict(),
            text: paragraph(&sentences),
            summary: sentences.get(..1).map(paragraph),
        }
    }

    /// Returns the verdict on the figure that leads the text, as the one word that people read.
    pub fn word(&self) -> (String, Colour) {
        let verdict = match (self.slowdown, self.state) {
            (Some(whole), state) if whole_leads(whole, state) => whole,
            (_, UpdateState::Regressed) => Verdict::Slower,
            (_, UpdateState::Improved) => Verdict::Faster,
            (_, UpdateState::Check) => Verdict::Inconclusive,
            (_, state) => return (state.to_string().replace('_', " "), Colour::Neutral),
        };
        let colour = match verdict {
            Verdict::Slower => Colour::Bad,
            Verdict::Faster => Colour::Good,
            _ if self.state == UpdateState::Check => Colour::Doubt,
            _ => Colour::Neutral,
        };
        (verdict.to_string(), colour)
    }

    pub fn callout(&self) -> Callout {
        let (word, colour) = self.word();
        let text = self.summary.as_ref().unwrap_or(&self.text).clone();
        let label = match self.state {
            UpdateState::NoBaseline => "Last system update".to_owned(),
            _ => format!("Last system update, {word}"),
        };
        Callout {
            label,
            colour,
            text,
        }
    }
}

/// The whole change leads, unless it is unclear and the mitigations cost more, or may do.
fn whole_leads(whole: Verdict, state: UpdateState) -> bool {
    match (whole, state) {
        (Verdict::Slower, _) | (Verdict::Faster, UpdateState::Regressed) => true,
        (Verdict::Measuring, _) => false,
        (_, state) => matches!(
            state,
            UpdateState::Unchanged | UpdateState::Inconclusive | UpdateState::Improved
        ),
    }
}

pub fn describe(update: &Update) -> String {
    paragraph(&sentences(update))
}

fn paragraph(sentences: &[String]) -> String {
    escaped(&(sentences.join(". ") + "."))
}

fn sentences(update: &Update) -> Vec<String> {
    let since = format!("Since {}", cause(update).unwrap_or_default());
    let measured = update.slowdown.as_ref();
    let account = measured.and_then(slowdown::account);
    let is_a_change = account.is_some();
    let mut whole = account.unwrap_or_else(|| slowdown::short_of_a_change(update));
    let mut sentences: Vec<_> = update.change.iter().flat_map(changes).collect();
    if (update.verdict()).is_some_and(|it| whole_leads(it, update.state)) {
        whole[0] = format!("{since}, {}", whole[0]);
        sentences = [whole, sentences].concat();
    } else {
        if is_a_change {
            whole.truncate(1);
        }
        if measured.is_some_and(|it| it.ratio.is_some()) {
            whole[0] = format!("In all, {}", whole[0]);
        }
        sentences.insert(0, on_the_tax(update, &since));
        if let (Some(change), Some(effect)) = (&update.change, &update.effect) {
            sentences.extend(details(update.state, change, effect));
        }
        sentences.extend(whole);
    }
    sentences.extend(measured.and_then(slowdown::disagreement));
    sentences
}

fn on_the_tax(update: &Update, since: &str) -> String {
    match (update.state, &update.effect) {
        (UpdateState::NoBaseline, _) => {
            "There is no earlier boot with mitigations on to compare with".into()
        }
        (UpdateState::RolledBack, _) => format!("Rolled back to the baseline, {}", update.kernel),
        (UpdateState::Measuring, _) => format!("{since}, too little has been measured to compare"),
        (UpdateState::Accepted, _) => format!("{since}, the cost is accepted as the new baseline"),
        (UpdateState::Regressed | UpdateState::Improved, Some(effect)) => format!(
            "{since}, this host pays {:.1}% instead of {:.1}%, so {}",
            effect.after.0 * 100.0,
            effect.before.0 * 100.0,
            slowdown::same_work(effect.rise)
        ),
        (UpdateState::Unchanged | UpdateState::Inconclusive, Some(effect)) => {
            format!(
                "{since}, going by the mitigations alone, {}",
                slowdown::same_work(effect.rise)
            )
        }
        (_, Some(_)) => format!("{since}, the cost may have changed: check it"),
        (_, None) => format!("{since}, the cost cannot be compared: the baseline has no prices"),
    }
}

fn changes(change: &Difference) -> impl Iterator<Item = String> {
    [
        about(&change.turned_on, "turned on"),
        about(&change.turned_off, "turned off"),
        about(
            &change.unknown_wording,
            "in the kernel's status means nothing to mitax",
        ),
        list(&change.closed_cves).map(|cves| format!("The change closed {cves}")),
    ]
    .into_iter()
    .flatten()
}

/// Says what changed, in words that can follow "since".
pub fn cause(update: &Update) -> Option<String> {
    let change = update.change.as_ref()?;
    let causes = change.changed.iter().filter_map(|fact| match fact {
        Fact::Kernel if change.baseline_kernel == update.kernel => {
            Some("a new kernel build".into())
        }
        Fact::Kernel => Some(update.kernel.clone()),
        Fact::Cpu => Some("the change of CPU".into()),
        Fact::Microcode => Some("the new microcode".into()),
        Fact::Smt => Some("the change of SMT".into()),
        Fact::BootFlags => Some(boot_flags(change)),
        Fact::Mode | Fact::Status => None,
    });
    Some(list(causes).unwrap_or_else(|| "the mitigations changed".into()))
}

fn boot_flags(change: &Difference) -> String {
    if !change.added_flags.is_empty() && change.added_flags == change.removed_flags {
        return "a hidden boot flag changed".into();
    }
    let sides = [
        ("with", &change.added_flags),
        ("without", &change.removed_flags),
    ];
    let sides = (sides.iter().filter(|(_, flags)| !flags.is_empty()))
        .map(|(word, flags)| format!("{word} {}", flags.join(" ")));
    let sides = list(sides);
    sides.map_or_else(
        || "the boot flags changed order".into(),
        |it| format!("booting {it}"),
    )
}

fn details(
    state: UpdateState,
    change: &Difference,
    effect: &Effect,
) -> impl Iterator<Item = String> {
    let has_regressed = state == UpdateState::Regressed;
    // It goes without saying if just that one turned on.
    let costliest =
        (effect.main_mechanism).filter(|&main| has_regressed && change.turned_on != [main]);
    let payer = effect.main_service.as_ref().and_then(|service| {
        let name = words::service_name(service);
        if has_regressed {
            return Some(format!("{name} pays most"));
        }
        let rise = (effect.services.get(service)).filter(|&&rise| rise >= MINIMUM_EFFECT.0)?;
        Some(format!("{name} needs {:.1}% more CPU time", rise * 100.0))
    });
    let shift = (effect.cpu_per_entry_change).filter(|_| state == UpdateState::Check);
    [
        costliest.map(|mechanism| format!("{mechanism} rose most")),
        payer,
        about(&effect.unpriced, "cannot be priced"),
        about(&effect.doubtful, "may cost more than calibration shows"),
        shift.map(|shift| {
            let percent = self::change(shift * 100.0, 1);
            format!("CPU time for each kernel entry moved by {percent}%, which traffic can also do")
        }),
    ]
    .into_iter()
    .flatten()
}

fn about(subjects: &[impl Display], predicate: &str) -> Option<String> {
    list(subjects).map(|subjects| format!("{subjects} {predicate}"))
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use mitax_model::cost::{Lack, Rise};

    use super::*;
    use crate::example;

    #[test]
    fn boot_flags_alone_are_named_and_the_kernel_is_not_blamed() {
        let mut entries = example::history();
        entries[0].host.kernel = entries[1].host.kernel.clone();
        for (before, after, expected) in [
            (
                "nopti",
                "a=1 ro",
                "booting with a=[hidden] ro, without nopti",
            ),
            ("a=1 ro", "a=2 ro", "a hidden boot flag changed"),
            ("b ro", "b c ro", "a hidden boot flag changed"),
            (
                "pti=on pti=off",
                "pti=off pti=on",
                "the boot flags changed order",
            ),
        ] {
            entries[0].host.boot_flags = Some(before.split(' ').collect());
            entries[1].host.boot_flags = Some(after.split(' ').collect());
            assert_eq!(cause(&Update::latest(&entries).unwrap()).unwrap(), expected);
        }
    }

    #[test]
    fn each_verdict_on_the_tax_is_told_beside_each_on_the_slowdown() {
        let told = |state, whole: Option<[f64; 3]>| {
            let mut update = Update::latest(&example::history()).unwrap();
            update.state = state;
            update.lacks = whole.is_none().then_some(Lack::BaselineBasket);
            update.slowdown =
                update
                    .slowdown
                    .zip(whole)
                    .map(|(mut slowdown, [lower, value, upper])| {
                        slowdown.ratio = Some(Rise::new(lower, value, upper) * 0.01);
                        slowdown.cpus = slowdown.ratio.map(Rise::retyped);
                        slowdown.services[0].calls[0].disagrees = state == UpdateState::Check;
                        slowdown
                    });
            let verdict = UpdateVerdict::on(&update);
            assert!(verdict.text.starts_with(&verdict.callout().text));
            format!("{}. {}\n", verdict.callout().label, verdict.text)
        };
        let sentences = [
            told(UpdateState::Unchanged, Some([6.6, 7.6, 8.8])),
            told(UpdateState::Unchanged, Some([-7.0, -1.3, 4.0])),
            told(UpdateState::Regressed, None),
            told(UpdateState::Regressed, Some([-8.8, -7.6, -6.6])),
            told(UpdateState::Check, Some([-0.4, 0.1, 0.6])),
        ];
        expect![[r"
            Last system update, slower. Since 6.12.3-amd64, this host is slower: the same work takes +7.6% (+6.6 to +8.8) CPU time, or +0.076 CPUs. Priced mitigations, mostly kpti, account for +3.1%, and other causes for +4.5%. It shows most in unix_socket +67%, null_syscall +150%, file_read +25%. The cost falls most on /system.slice/redis.service +12.0%. kpti turned on. The change closed CVE-2017-5754.
            Last system update, inconclusive. Since 6.12.3-amd64, the same work takes -1% (-7 to +4) CPU time, which is inconclusive. The cost falls most on /system.slice/redis.service +12.0%. kpti turned on. The change closed CVE-2017-5754.
            Last system update, slower. Since 6.12.3-amd64, this host pays 3.9% instead of 1.0%, so the same work takes +3.1% (+1.4 to +4.7) CPU time. kpti turned on. The change closed CVE-2017-5754. /system.slice/redis.service pays most. A slowdown with another cause would go unseen: the baseline has no timings of the basket, as under an older mitax or with no calibration.
            Last system update, faster. Since 6.12.3-amd64, this host is faster: the same work takes -7.6% (-8.8 to -6.6) CPU time, or -0.076 CPUs. Priced mitigations, mostly kpti, account for +3.1%, and other causes for +4.5%. The cost falls most on /system.slice/redis.service +12.0%. kpti turned on. The change closed CVE-2017-5754.
            Last system update, inconclusive. Since 6.12.3-amd64, the cost may have changed: check it. kpti turned on. The change closed CVE-2017-5754. /system.slice/redis.service needs 4.5% more CPU time. CPU time for each kernel entry moved by 0%, which traffic can also do. In all, the same work takes +0.1% (-0.4 to +0.6) CPU time, which is no significant change. The cost falls most on /system.slice/redis.service +12.0%. In /system.slice/redis.service, live socket calls went from 500 ns to 750 ns, which contradicts the basket's +50%; other traffic can do that too.
        "]].assert_eq(&sentences.concat());
    }

    #[test]
    fn short_of_a_regression_the_sentences_give_the_evidence_that_there_is() {
        let mut update = Update::latest(&example::history()).unwrap();
        (update.state, update.slowdown) = (UpdateState::Unchanged, None);
        let text = describe(&update);
        assert!(text.contains("by the mitigations alone"), "{text}");
        assert!(text.contains("redis.service needs 4.5% more"), "{text}");
        update.state = UpdateState::Check;
        assert!(describe(&update).contains("kernel entry moved by 0%"));
    }
}
