//! What `mitax advise` prints, as text or as JSON.

use mitax_host::BootCommands;
use mitax_model::analysis::advice::Advice;
use mitax_model::cost::Workload;
use mitax_model::host::Host;
use mitax_model::tax::Share;
use serde::Serialize;

use crate::render::prose;
use crate::render::view::advice::{KINDS, risk, saving, summary, title};
use crate::render::view::words::{self, Headline};

const AFTER_THE_BOOT: &str = "After the boot, check that the new options are in /proc/cmdline, \
    and that `mitax status` shows the mechanisms that you expect.";

#[derive(Serialize)]
pub struct Advised {
    #[serde(skip)]
    headline: String,
    tax_ratio: Share,
    options: Vec<Offer>,
    notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Offer {
    #[serde(flatten)]
    advice: Advice,
    trial_command: Option<String>,
    apply_command: Option<String>,
    undo_command: Option<String>,
}

impl Offer {
    /// `work` has the flags that give a trial the same work, and `None` if no trial can run here.
    pub fn of(
        advice: Advice,
        host: &Host,
        commands: Option<BootCommands>,
        work: Option<&[String]>,
    ) -> Self {
        let flags = &advice.remedy.boot_flags;
        let trial = |work: &[String]| {
            let mut words = ["sudo", "mitax", "trial", "flags", &flags.join(" ")]
                .map(String::from)
                .to_vec();
            words.extend_from_slice(work);
            shell_words::join(words)
        };
        let (apply_command, undo_command) = commands.map(|it| (it.apply, it.undo)).unzip();
        Self {
            trial_command: (work.filter(|_| advice.remedy.shows_in_a_trial(host))).map(trial),
            apply_command,
            undo_command,
            advice,
        }
    }

    fn text(&self) -> String {
        let remedy = &self.advice.remedy;
        let details = [
            Some(saving(&self.advice)),
            Some(remedy.change.clone()),
            risk(remedy),
            self.trial_command
                .as_ref()
                .map(|it| format!("To confirm: {it}")),
            self.apply_command
                .as_ref()
                .map(|it| format!("To set it for the next boot: {it}")),
            self.undo_command
                .as_ref()
                .map(|it| format!("To undo that: {it}")),
        ];
        let details = details.into_iter().flatten().map(|it| format!("    {it}"));
        prose::lines(
            [format!("  {}", summary(remedy))]
                .into_iter()
                .chain(details),
        )
    }
}

impl Advised {
    pub fn of(workload: &Workload, options: Vec<Offer>) -> Self {
        let (bill, machine) = (&workload.work.bill, &workload.machine);
        let Headline { lead, answer, rest } =
            Headline::of(bill, &format!("the CPU time of {}", workload.subject));
        Self {
            headline: lead + &answer + &rest,
            tax_ratio: bill.share(),
            options,
            notes: words::notes(bill, &machine.host, &machine.prices.unit_costs),
        }
    }

    pub fn text(&self) -> String {
        let mut sections = vec![prose::lines(
            [&self.headline].into_iter().chain(&self.notes),
        )];
        for kind in KINDS {
            let offers = self
                .options
                .iter()
                .filter(|it| it.advice.remedy.kind == kind);
            let texts: Vec<_> = offers.map(Offer::text).collect();
            sections.extend(
                (!texts.is_empty()).then(|| format!("{}\n\n{}", title(kind), texts.join("\n"))),
            );
        }
        if (self.options.iter()).any(|it| !it.advice.remedy.boot_flags.is_empty()) {
            sections.push(prose::lines([AFTER_THE_BOOT]));
        }
        sections.push(
            match self.options.len() {
                0 => "mitax knows of nothing that would lower it.\n",
                _ => "Savings can overlap, so they do not add up. mitax changes nothing itself.\n",
            }
            .to_owned(),
        );
        sections.join("\n")
    }
}
