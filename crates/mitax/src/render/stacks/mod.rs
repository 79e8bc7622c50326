//! The stacks that pay a recording's tax, for other programs to show.

mod pprof;

use std::iter;

use anyhow::Context;
use inferno::flamegraph::color::{MultiPalette, Palette};
use inferno::flamegraph::{self, Options};
use mitax_model::counting::Site;
use mitax_model::tax::Recording;

pub use self::pprof::pprof;
use super::prose::escaped;
use super::view::amounts;

/// This many characters fit across the picture.
const MAX_SUBJECT_LENGTH: usize = 120;

pub struct Stacks {
    title: String,
    subject: String,
    /// Each stack starts at its outermost frame, and has its nanoseconds of tax in the mean run.
    weighted: Vec<(Vec<String>, i64)>,
}

impl Stacks {
    #[expect(
        clippy::cast_possible_truncation,
        reason = "rounded, and the cast saturates"
    )]
    pub fn of(recording: &Recording) -> anyhow::Result<Self> {
        let bill = recording.bill();
        let tax = bill.tax_seconds.unwrap_or_default().value;
        let frames = |site: &Site| -> Vec<String> {
            // No name may pass for a comment, or for a weight.
            let owners = site
                .service
                .iter()
                .chain(iter::once(&site.process))
                .map(|it| format!("[{it}]"));
            owners
                .chain(site.stack.iter().cloned())
                .map(|it| escaped(&it).replace(';', ":"))
                .collect()
        };
        let weighted = recording.split().by(frames).into_iter();
        let weighted =
            weighted.map(|(stack, share)| (stack, (share.value * tax * 1e9).round() as i64));
        let weighted: Vec<_> = weighted
            .filter(|&(_, nanoseconds)| nanoseconds > 0)
            .collect();
        weighted
            .first()
            .context("there are no stacks to write: no sample met any tax")?;
        Ok(Self {
            title: format!(
                "What pays the tax of this work: {} of its CPU time",
                amounts::share(bill.share())
            ),
            subject: shortened(&escaped(&recording.subject())),
            weighted,
        })
    }
}

pub fn flamegraph(stacks: &Stacks) -> anyhow::Result<Vec<u8>> {
    // The library takes one mark off the end of a kernel frame to colour it, so it is given two.
    let line = |(frames, weight): &(Vec<String>, i64)| {
        let marked = (frames.join(";") + ";").replace("_[k];", "_[k]_[k];");
        format!("{} {weight}", marked.trim_end_matches(';'))
    };
    let lines: Vec<_> = stacks.weighted.iter().map(line).collect();
    let mut options = Options::default();
    options.title.clone_from(&stacks.title);
    options.subtitle = Some(stacks.subject.clone());
    "ns of tax".clone_into(&mut options.count_name);
    // The one palette that sets the kernel's frames apart.
    options.colors = Palette::Multi(MultiPalette::Java);
    options.deterministic = true;
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    Ok(svg)
}

/// Keeps the end, which is the telling part of a path.
fn shortened(subject: &str) -> String {
    match subject.char_indices().nth_back(MAX_SUBJECT_LENGTH) {
        Some((cut, last_cut)) => format!("…{}", &subject[cut + last_cut.len_utf8()..]),
        None => subject.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::example;

    #[test]
    fn a_name_with_markup_or_a_separator_stays_one_frame_of_text() {
        let stacks = Stacks::of(&example::recording(&[(1.0, Some(1e5))])).unwrap();
        let svg = String::from_utf8(flamegraph(&stacks).unwrap()).unwrap();
        assert!(svg.contains("&lt;script&gt;alert(1):"), "{svg}");
        assert!(!svg.contains("<script>alert") && !svg.contains('\x1b'));
        let nanoseconds: i64 = stacks.weighted.iter().map(|(_, it)| it).sum();
        assert_eq!(nanoseconds, 17_000_000);
    }

    #[test]
    fn a_long_command_leaves_the_tax_in_the_title_and_kernel_frames_keep_their_mark() {
        let mut recording = example::recording(&[(1.0, Some(1e5))]);
        recording.command = vec![format!("{}/server", "/é".repeat(200))];
        let mut stacks = Stacks::of(&recording).unwrap();
        stacks.weighted[0].0.push("vfs_write_[k]".into());
        let svg = String::from_utf8(flamegraph(&stacks).unwrap()).unwrap();
        assert!(
            svg.contains(">What pays the tax of this work: 1.7%"),
            "{svg}"
        );
        assert!(svg.contains("é/server<") && !svg.contains(&"/é".repeat(61)));
        assert!(svg.contains("<title>vfs_write_[k] ("));
    }
}
