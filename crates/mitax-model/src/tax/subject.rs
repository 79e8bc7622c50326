//! Names a measured command without its arguments, any of which may be a secret.

pub(crate) const WHOLE_HOST: &str = "the whole host";

/// Every subject that is not a command line starts with one of these.
const DESCRIPTIONS: [&str; 4] = [
    WHOLE_HOST,
    "the cgroup ",
    "the process ",
    "this host's work",
];

/// Keeps the program's name, and puts an ellipsis for the rest of a shell's command line.
///
/// The name ends at the first character that is unusual in a path, so nothing is kept of a leading
/// assignment's value, a redirection or a substitution either.
pub fn without_arguments(command_line: &str) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || "_-./+~".contains(character);
    let line = command_line.trim().trim_start_matches(['\'', '"']);
    match line.split_once(|character| !is_in_name(character)) {
        Some((program, _)) => format!("{program} […]").trim_start().to_owned(),
        None => line.to_owned(),
    }
}

/// Makes the subject of a stored comparison or trial safe to show. Earlier releases wrote a
/// command's arguments there.
pub fn safe_subject(stored: &str) -> String {
    if DESCRIPTIONS.iter().any(|start| stored.starts_with(start)) {
        stored.to_owned()
    } else {
        without_arguments(stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_program_is_kept_and_a_second_pass_changes_nothing() {
        for (line, shown) in [
            ("./bench-v2", "./bench-v2"),
            ("mysql -phunter2", "mysql […]"),
            ("curl\thunter2", "curl […]"),
            ("TOKEN=hunter2 deploy", "TOKEN […]"),
            ("TOKEN=$(echo hunter2) deploy", "TOKEN […]"),
            ("login<<<hunter2", "login […]"),
            ("'/opt/my tool' hunter2", "/opt/my […]"),
            ("(echo hunter2)", "[…]"),
            ("the cgroup /db", "the cgroup /db"),
        ] {
            assert_eq!(safe_subject(line), shown);
            assert_eq!(safe_subject(shown), shown);
        }
    }
}
