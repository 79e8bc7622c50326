//! Parses the kernel's command line as its `next_arg` does.

/// Each option's name and value, in order.
#[derive(Debug, Default)]
pub(crate) struct CommandLine(pub Vec<(String, String)>);

impl CommandLine {
    pub fn parse(text: &str) -> Self {
        let mut quoted = false;
        let words = text.split(|character: char| {
            quoted ^= character == '"';
            character.is_whitespace() && !quoted
        });
        // What follows `--` belongs to init.
        let options = words.take_while(|word| *word != "--").map(|word| {
            let word = word.replace('"', "");
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            (name.replace('-', "_"), value.to_owned())
        });
        Self(options.collect())
    }

    /// Returns the option's last value, which is the empty string if it has none.
    pub fn value(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(found, _)| found == name)?;
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_wins_and_dashes_equal_underscores() {
        let line = CommandLine::parse("spectre_bhi=on nokaslr spectre-bhi=\"off\"");
        assert_eq!(line.value("spectre_bhi"), Some("off"));
        assert_eq!(line.value("nokaslr"), Some(""));
    }

    #[test]
    fn quoted_text_and_the_arguments_of_init_are_not_options() {
        let line = CommandLine::parse("note=\"no mitigations=off here\" -- nosmt");
        assert_eq!(line.value("mitigations"), None);
        assert_eq!(line.value("nosmt"), None);
    }
}
