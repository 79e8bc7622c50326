//! One name for each choice, in the options, the files and the report.

use clap::ValueEnum;

/// As the command line spells it.
pub fn name_of(value: &impl ValueEnum) -> String {
    let value = value.to_possible_value();
    value.map_or_else(String::new, |value| value.get_name().to_owned())
}
