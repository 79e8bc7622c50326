//! Reads the two sides of a comparison from whatever the user named.

use std::path::Path;

use anyhow::{Context, ensure};
use mitax_model::analysis::comparison::Side;
use mitax_model::analysis::history::Entry;
use mitax_model::pricing::Profile;
use mitax_model::tax::Recording;

use crate::commands::source::NamedInput;
use crate::storage::{InputFile, Stored, hyperfine, parse_table};

pub struct Operand {
    pub side: Side,
    pub boot: Option<Entry>,
    recording: Option<Recording>,
}

impl Operand {
    pub fn read_both(paths: [&Path; 2], state_dir: &Path) -> anyhow::Result<[Self; 2]> {
        let mut both = [
            Self::read(paths[0], state_dir)?,
            Self::read(paths[1], state_dir)?,
        ];
        if let [Some(before), Some(after)] = both.each_mut().map(|it| it.recording.take())
            && let mut recordings = [before, after]
            && let is_older = recordings
                .each_ref()
                .map(|it| it.profile.prices.has_older_thunks())
            && let Some(source) = Recording::share_prices(&mut recordings)
        {
            for (operand, recording) in both.iter_mut().zip(&recordings) {
                operand.side = Side::of_recording(operand.side.source.name.clone(), recording);
            }
            let name = &both[source].side.source.name;
            let note = format!("Both are of one machine, so both have the prices of {name}.");
            both[source].side.warnings.push(note);
            if is_older[0] != is_older[1] {
                let side = &mut both[usize::from(is_older[1])].side;
                side.warnings.push(format!(
                    "An older mitax wrote {}, and counted cache misses in its thunks as tax.",
                    side.source.name
                ));
            }
        }
        Ok(both)
    }

    fn read(path: &Path, state_dir: &Path) -> anyhow::Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let (side, boot, recording) = match NamedInput::read(path, state_dir)? {
            NamedInput::Boot(entry) => (Side::of_boot(name, &entry), Some(*entry), None),
            NamedInput::File(file) if file.kind.as_deref() == Some(Profile::KIND) => {
                let profile: Profile = file.parse()?;
                ensure!(
                    !profile.measurements.basket.is_empty(),
                    "{} has no basket to compare: run `mitax calibrate` again",
                    file.name
                );
                (Side::of_profile(name, &profile), None, None)
            }
            NamedInput::File(file) if is_recording(&file) => {
                let recording = file.parse()?;
                (Side::of_recording(name, &recording), None, Some(recording))
            }
            NamedInput::File(file) => {
                let side = side_of_table(name, &file)
                    .with_context(|| format!("cannot use the table {}", file.name))?;
                (side, None, None)
            }
        };
        Ok(Self {
            side,
            boot,
            recording,
        })
    }
}

fn is_recording(file: &InputFile) -> bool {
    file.text.trim_start().starts_with('{') && hyperfine::start(&file.text).is_none()
}

fn side_of_table(name: String, file: &InputFile) -> anyhow::Result<Side> {
    if let Some(export) = hyperfine::start(&file.text) {
        return Ok(Side::of_table(name, hyperfine::parse(export)?));
    }
    let table = parse_table(&file.text)?;
    let warning = |column| {
        format!("In {name}, the column {column:?} does not hold numbers, so it is left out.")
    };
    let warnings = table.unused_columns.iter().map(warning).collect();
    let mut side = Side::of_table(name, table.series);
    side.warnings = warnings;
    Ok(side)
}
