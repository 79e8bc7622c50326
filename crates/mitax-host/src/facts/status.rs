//! The text of one vulnerability file: a verdict, then clauses.

use mitax_model::host::State;

/// How the kernel starts a status. The longest spelling comes first.
const VERDICTS: [(&str, State); 7] = [
    ("not affected", State::NotAffected),
    // `indirect_target_selection=vmexit` protects the host from guests only.
    ("mitigation: vulnerable", State::Vulnerable),
    ("mitigation; vulnerable", State::Vulnerable),
    ("mitigation", State::Mitigated),
    ("processor vulnerable", State::Vulnerable),
    ("vulnerable", State::Vulnerable),
    ("unknown", State::Unknown),
];
/// `itlb_multihit` puts this before its verdict.
const KVM_PREFIX: &str = "KVM: ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    /// The file's name.
    pub name: String,
    pub text: String,
}

impl Status {
    pub fn new(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
        }
    }

    pub fn state(&self) -> State {
        self.verdict().map_or(State::Unknown, |(state, _)| state)
    }

    /// What follows the verdict, or the whole text if it starts with none.
    pub fn detail(&self) -> &str {
        self.verdict().map_or(&self.text, |(_, detail)| detail)
    }

    /// The fields of the detail, in one spelling: lower case, and without the colons, which
    /// `lscpu` deletes. Old kernels separate them with commas, and new ones with semicolons.
    pub fn clauses(&self) -> Vec<String> {
        let detail = self.detail().to_lowercase().replace(':', "");
        let fields = detail
            .split([',', ';', '+'])
            .flat_map(|field| field.split(" - "));
        let fields = fields.map(str::trim).filter(|field| !field.is_empty());
        fields.map(str::to_owned).collect()
    }

    pub fn has_verdict(&self) -> bool {
        self.verdict().is_some()
    }

    fn verdict(&self) -> Option<(State, &str)> {
        let text = after(&self.text, KVM_PREFIX).unwrap_or(&self.text);
        VERDICTS.iter().find_map(|&(word, state)| {
            let rest = after(text, word).filter(|rest| !rest.starts_with(char::is_alphanumeric))?;
            Some((state, rest.trim_start_matches([':', ';', ',', ' '])))
        })
    }
}

fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_gives_the_state_and_the_rest_is_the_detail() {
        for (text, state, detail) in [
            ("Not affected", State::NotAffected, ""),
            ("Mitigation: PTI", State::Mitigated, "PTI"),
            ("MITIGATION;  PTI", State::Mitigated, "PTI"),
            (
                "KVM: Mitigation: VMX disabled",
                State::Mitigated,
                "VMX disabled",
            ),
            ("KVM: Vulnerable", State::Vulnerable, ""),
            ("Processor vulnerable", State::Vulnerable, ""),
            (
                "Vulnerable; SMT disabled",
                State::Vulnerable,
                "SMT disabled",
            ),
            (
                "Mitigation: Vulnerable, KVM: Not affected",
                State::Vulnerable,
                "KVM: Not affected",
            ),
            ("Unknown: No mitigations", State::Unknown, "No mitigations"),
            ("Mitigations pending", State::Unknown, "Mitigations pending"),
            ("", State::Unknown, ""),
        ] {
            let status = Status::new("any", text);
            assert_eq!((status.state(), status.detail()), (state, detail), "{text}");
        }
    }

    #[test]
    fn old_kernels_new_kernels_and_lscpu_give_the_same_clauses() {
        for text in [
            "Mitigation: Retpolines, IBPB: conditional, RSB filling",
            "Mitigation: Retpolines; IBPB: conditional; RSB filling",
            "Mitigation; Retpolines; IBPB conditional; RSB filling",
        ] {
            let clauses = Status::new("spectre_v2", text).clauses();
            assert_eq!(clauses, ["retpolines", "ibpb conditional", "rsb filling"]);
        }
    }
}
