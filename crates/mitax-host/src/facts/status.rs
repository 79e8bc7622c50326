//! Parses the text of one vulnerability file, which is a verdict followed by clauses.

use mitax_model::host::State;

/// The words with which the kernel starts a status. The longest spelling comes first.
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
/// Older kernels say "Mitigation" with these clauses, and newer ones "Vulnerable" of the same state.
const ADMITTED_LATER: [(&str, &str); 4] = [
    ("spec_rstack_overflow", "no microcode"),
    ("spec_rstack_overflow", "microcode"),
    ("spectre_v2", "full amd retpoline"),
    ("spectre_v2", "lfence"),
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
        let detail = self.detail().to_lowercase();
        let mut fields = detail.split([',', ';']).map(str::trim);
        match self.verdict() {
            Some((State::Mitigated, _))
                if fields.any(|it| ADMITTED_LATER.contains(&(&self.name, it))) =>
            {
                State::Vulnerable
            }
            verdict => verdict.map_or(State::Unknown, |(state, _)| state),
        }
    }

    /// Returns the text after the verdict, or the whole text if there is no verdict.
    pub fn detail(&self) -> &str {
        self.verdict().map_or(&self.text, |(_, detail)| detail)
    }

    /// Returns the fields of the detail in lower case, and without the colons, which `lscpu`
    /// deletes. Old kernels separate the fields with commas, and new ones with semicolons.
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
    fn a_state_does_not_depend_on_the_age_of_the_wording() {
        for (name, detail, state) in [
            (
                "spec_rstack_overflow",
                "safe RET, no microcode",
                State::Vulnerable,
            ),
            ("spec_rstack_overflow", "microcode", State::Vulnerable),
            ("spec_rstack_overflow", "safe RET", State::Mitigated),
            (
                "spectre_v2",
                "Full AMD retpoline, RSB filling",
                State::Vulnerable,
            ),
            ("spectre_v2", "LFENCE; RSB filling", State::Vulnerable),
            ("spectre_v2", "Enhanced IBRS + LFENCE", State::Mitigated),
            (
                "gather_data_sampling",
                "AVX disabled, no microcode",
                State::Mitigated,
            ),
        ] {
            let status = Status::new(name, &format!("Mitigation: {detail}"));
            assert_eq!(status.state(), state, "{detail}");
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
