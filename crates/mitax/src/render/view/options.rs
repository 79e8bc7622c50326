//! What can be done about a tax, what that saves and what it risks.

use std::collections::BTreeSet;

use mitax_model::analysis::advice::{Advice, Remedy, RemedyKind};
use mitax_model::host::Host;
use mitax_model::mechanism::Mechanism;
use mitax_model::stats::{Count, Estimate, Ratio, Signed};

use super::amounts::{self, BoundsStyle};
use super::words;
use crate::render::document::{Callout, Cell, Colour, Fold, Section};
use crate::render::prose::list;

const WHY_UNKNOWN: &str =
    "A saving is unknown where mitax has no price for it, or where its bounds reach 100%.";

/// An offer is one option, with its figures as one view gives them.
pub struct Offer<'a> {
    pub remedy: &'a Remedy,
    pub share: Option<Estimate<Signed<Ratio>>>,
    pub cpus: Option<Estimate<Signed<Count>>>,
    /// This much of the share is tax, where a change saves other work too.
    pub tax_share: Option<Estimate<Signed<Ratio>>>,
    pub monthly_money: Option<Estimate<Signed<Count>>>,
    pub remarks: Vec<String>,
}

impl<'a> Offer<'a> {
    /// `scale` turns a share of all the work's CPU time into one of the time that the view is about.
    pub fn new(advice: &'a Advice, scale: f64) -> Self {
        let remedy = &advice.remedy;
        let share = |it: Option<Estimate<_>>| it.map(|it| (it * scale).at_most(1.0));
        Self {
            remedy,
            share: share(advice.saving),
            cpus: advice.saving_cpus,
            tax_share: share(advice.tax_saving).filter(|_| remedy.kind == RemedyKind::Application),
            monthly_money: None,
            remarks: how(remedy).collect(),
        }
    }

    fn name(&self) -> String {
        let summary = &self.remedy.summary;
        match &self.remedy.service {
            Some(service) => format!("{summary} in {}", words::service_name(service)),
            None => summary.clone(),
        }
    }
}

/// Says what exactly to change, and at what risk.
pub fn how(remedy: &Remedy) -> impl Iterator<Item = String> {
    let doubt = list(&remedy.turns_on)
        .map(|names| format!("It turns on {names}, which only a boot can price."));
    [Some(remedy.change.clone()), doubt, risk(remedy)]
        .into_iter()
        .flatten()
}

fn risk(remedy: &Remedy) -> Option<String> {
    let reopened = list(&remedy.exposes).map(|cves| format!("It reopens {cves}."));
    let sentences: Vec<_> = remedy.risk.iter().cloned().chain(reopened).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// Returns the options that keep the protection, and those that give some up.
///
/// `whose` names the owner of the CPU time that the shares are of.
pub fn sections<'a>(offers: impl IntoIterator<Item = Offer<'a>>, whose: &str) -> [Section; 2] {
    let (unsafe_ones, safe_ones): (Vec<_>, Vec<_>) =
        (offers.into_iter()).partition(|it| it.remedy.kind == RemedyKind::LessProtection);
    let table = |offers: &[Offer]| {
        let style = BoundsStyle::suiting(offers.iter().filter_map(|it| it.share));
        let mut said = BTreeSet::new();
        let row = |it: &Offer| {
            // Several services can get the same advice, which is explained once.
            let is_new = said.insert(it.remarks.clone());
            let tax = it.tax_share.map(|it| style.share(Some(it)));
            let money = it.monthly_money.map(|it| amounts::money(it, style));
            let reopens = it.remedy.exposes.len();
            let reopens = (reopens > 0).then(|| words::counted(reopens, "CVE"));
            [
                Cell::text(it.name()).remarks(it.remarks.iter().filter(|_| is_new)),
                Cell::number(style.share(it.share)),
                Cell::number(tax.unwrap_or_default()),
                Cell::number(style.cpus(it.cpus)),
                Cell::number(money.unwrap_or_default()),
                Cell::number(reopens.unwrap_or_default()),
            ]
        };
        let columns = [
            "Change",
            "CPU time saved",
            "Of which tax",
            "CPUs saved",
            "A month",
            "Reopens",
        ];
        let is_unknown = offers
            .iter()
            .any(|it| style.share(it.share) == amounts::UNKNOWN);
        Section::table(columns, offers.iter().map(row))
            .with_notes(is_unknown.then_some(WHY_UNKNOWN))
    };
    let basis = format!("percentages are of {whose} CPU time, and savings can overlap");
    [
        table(&safe_ones).titled("What you can do and stay protected", &basis),
        table(&unsafe_ones)
            .titled(
                "Ways to give up protection",
                "mitax recommends none of them",
            )
            .with_notes((!unsafe_ones.is_empty()).then(|| format!("The {basis}.")))
            .folded(Fold::Closed),
    ]
}

/// Names the option that is sure to save most and keeps the protection.
pub fn next_step(offers: &[Offer], whose: &str) -> Callout {
    let safe_ones = (offers.iter()).filter(|it| it.remedy.kind != RemedyKind::LessProtection);
    let style = BoundsStyle::suiting(safe_ones.clone().filter_map(|it| it.share));
    let size = |it: &Offer| {
        it.share
            .map_or([0.0; 2], |it| [it.lower.max(0.0), it.value])
    };
    let best = safe_ones.reduce(|best, it| if size(it) > size(best) { it } else { best });
    let text = best.map_or(
        "mitax knows of none that lowers the tax and keeps the protection.".to_owned(),
        |it| match &style.share(it.share)[..] {
            amounts::UNKNOWN => format!("{}. What that saves is unknown.", it.name()),
            share => {
                let share = (share.strip_prefix("0% to "))
                    .map_or(share.to_owned(), |most| format!("up to {most}"));
                let caveat = it.tax_share.map_or("", |_| ", not all of it tax");
                format!(
                    "{}, to save {share} of {whose} CPU time{caveat}.",
                    it.name()
                )
            }
        },
    );
    Callout {
        label: "Next step".to_owned(),
        colour: Colour::Neutral,
        text,
    }
}

/// Names the boot option that stops each running one of `mechanisms` and gives up the least.
pub fn what_it_takes(mechanisms: &[Mechanism], host: &Host) -> BTreeSet<String> {
    let remedies = Remedy::all_for(host);
    let sentence = |mechanism| {
        let ways = remedies
            .iter()
            .filter(|it| it.kind == RemedyKind::LessProtection && it.turns_off.contains(mechanism));
        let way = ways.min_by_key(|it| (it.exposes.len(), it.turns_off.len()))?;
        let instead = list(&way.turns_on).map(|names| format!(" and turns on {names}"));
        Some(format!(
            "Booting with {} turns off {}{}. {}",
            way.boot_flags.join(" "),
            list(&way.turns_off)?,
            instead.unwrap_or_default(),
            risk(way)?
        ))
    };
    mechanisms.iter().filter_map(sentence).collect()
}
