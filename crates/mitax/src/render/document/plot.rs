//! Stacks of shares side by side, each with the bounds of its total.
//!
//! Each place in a finished plot is a percentage of its width or its height.

use std::ops::Range;

use super::Colour;

/// A phone has room for this many labels.
const MAX_LABELS: usize = 6;

#[derive(Clone, Debug)]
pub struct Plot {
    /// This is for those who cannot see it.
    pub description: String,
    pub stacks: Vec<Stack>,
    pub labels: Vec<(f64, String)>,
    pub ticks: Vec<(f64, String)>,
    pub legend: Vec<(Colour, String)>,
}

#[derive(Clone, Debug)]
pub struct Stack {
    pub place: Range<f64>,
    /// It has the lower bound, the estimate and the upper bound. `None` is unknown.
    pub total: Option<[f64; 3]>,
    /// Each layer has its bottom and its top.
    pub layers: Vec<(Colour, [f64; 2])>,
}

pub enum Axis {
    /// The stacks are placed in seconds, and now is zero.
    Time,
    /// Each stack has a label, and is placed by its turn.
    Labels(Vec<String>),
}

impl Axis {
    pub fn numbering(count: usize) -> Self {
        Self::Labels((1..=count).map(|number| number.to_string()).collect())
    }

    /// Returns the axis's extent and its labels.
    fn lay_out(self, stacks: &mut [Stack]) -> (Range<f64>, Vec<(f64, String)>) {
        let Self::Labels(labels) = self else {
            let start = stacks.first().map_or(0.0, |it| it.place.start).min(-60.0);
            let fits = |step: &u32| f64::from(step * 4) >= -start;
            let step = [15, 30, 60, 120, 300, 600].into_iter().find(fits);
            let label = |ago| match ago {
                0 => "now".to_owned(),
                _ if step.is_some_and(|it| it < 60) => format!("-{ago} s"),
                _ => format!("-{} min", ago / 60),
            };
            let moments = (0..=4).map(|index| index * step.unwrap_or(900));
            let labels = moments.map(|ago| (-f64::from(ago), label(ago)));
            return (start..0.0, labels.filter(|it| it.0 >= start).collect());
        };
        let middles = (0..labels.len()).map(|index| index as f64 + 0.5);
        for (stack, middle) in stacks.iter_mut().zip(middles.clone()) {
            stack.place = middle - 0.3..middle + 0.3;
        }
        // A few stacks keep to the middle, rather than grow fat.
        let margin = MAX_LABELS.saturating_sub(labels.len()) as f64 / 2.0;
        let mut labels: Vec<_> = middles.zip(labels).collect();
        labels.dedup_by(|later, earlier| later.1 == earlier.1);
        let step = labels.len().div_ceil(MAX_LABELS).max(1);
        let shown = labels.into_iter().step_by(step).collect();
        (-margin..stacks.len() as f64 + margin, shown)
    }
}

impl Plot {
    /// The heights of `stacks` are in percent.
    pub fn new(
        mut stacks: Vec<Stack>,
        axis: Axis,
        legend: Vec<(Colour, String)>,
        description: String,
    ) -> Self {
        let (extent, labels) = axis.lay_out(&mut stacks);
        let across = |at: f64| 100.0 * (at - extent.start) / (extent.end - extent.start);
        // An all but idle moment can have an upper bound of everything, which runs off the top.
        let totals = || stacks.iter().filter_map(|it| it.total);
        let [value, upper] = [1, 2].map(|at| totals().map(|it| it[at]).fold(0.1, f64::max));
        let ceiling = 1.05 * upper.min(3.0 * value);
        let up = |height: f64| 100.0 * height / ceiling;
        for stack in &mut stacks {
            stack.place = across(stack.place.start)..across(stack.place.end);
            stack.total = stack.total.map(|it| it.map(up));
            for (_, ends) in &mut stack.layers {
                *ends = ends.map(up);
            }
        }
        let power = 10.0_f64.powf((ceiling / 5.0).log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
        let step = steps.find(|it| it * 5.0 >= ceiling).unwrap_or(10.0 * power);
        let ticks = (0..=5).map(|index| (f64::from(index) * step * 1e3).round() / 1e3);
        let ticks = ticks.filter(|&it| it <= ceiling);
        Self {
            description,
            stacks,
            labels: (labels.into_iter().map(|(at, it)| (across(at), it))).collect(),
            ticks: ticks.map(|it| (up(it), format!("{it}%"))).collect(),
            legend,
        }
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.stacks.iter().any(|it| it.total.is_none())
    }

    /// Returns the middle of each run of stacks whose upper bound is above the top.
    pub(super) fn overruns(&self) -> Vec<f64> {
        let is_cut = |it: &Stack| it.total.is_some_and(|[.., upper]| upper > 100.0);
        let runs = (self.stacks)
            .chunk_by(|a, b| is_cut(a) == is_cut(b) && b.place.start - a.place.end < 0.01);
        let middle = |run: &[Stack]| run[0].place.start.midpoint(run[run.len() - 1].place.end);
        runs.filter(|run| is_cut(&run[0])).map(middle).collect()
    }
}

impl Stack {
    /// Returns the class and the SVG path of each of its shapes. A bound is a box with no height.
    pub(super) fn paths(&self) -> Vec<(String, String)> {
        let Range { start, end } = self.place;
        let shape = |class: &str, ends: [f64; 2]| {
            let [bottom, top] = ends.map(|it| it.min(100.0));
            let path = format!("M{start:.2} {bottom:.1}H{end:.2}V{top:.1}H{start:.2}z");
            (class.to_owned(), path)
        };
        let Some([lower, value, upper]) = self.total else {
            return vec![shape("gap", [0.0, 100.0])];
        };
        let layers = self.layers.iter();
        let bounds = [lower, upper].into_iter().filter(|&it| it <= 100.0);
        (layers.map(|(colour, ends)| shape(&format!("fill {colour}"), *ends)))
            .chain([shape("band", [value, upper])])
            .chain(bounds.map(|it| shape("bound", [it; 2])))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::Document;
    use super::super::html::ReportFile;
    use super::*;

    fn drawn(totals: &[Option<[f64; 3]>], labels: &[&str]) -> String {
        let stack = |&total| Stack {
            place: 0.0..0.0,
            total,
            layers: Vec::new(),
        };
        let axis = Axis::Labels(labels.iter().map(ToString::to_string).collect());
        let stacks = totals.iter().map(stack).collect();
        let plot = Plot::new(stacks, axis, Vec::new(), String::new()).into();
        ReportFile(vec![Document::from_sections([plot])]).to_string()
    }

    #[test]
    fn a_bound_is_a_line_or_an_arrow_above_the_top_and_an_unknown_stack_is_a_gap() {
        for (total, expected) in [
            (Some([3.0, 4.0, 6.0]), [2, 0, 0]),
            (Some([3.0, 4.0, 60.0]), [1, 1, 0]),
            (None, [0, 0, 1]),
        ] {
            let html = drawn(&[total], &["1"]);
            let parts = [r#"class="bound""#, r#""overrun""#, r#"<path class="gap""#];
            assert_eq!(parts.map(|it| html.matches(it).count()), expected, "{html}");
        }
    }

    #[test]
    fn no_label_repeats_and_no_tick_has_needless_digits() {
        let html = drawn(&[Some([0.2, 0.3, 0.4]); 3], &["2 h", "2 h", "3 h"]);
        for part in [">2 h<", ">3 h<", ">0%<", ">0.3%<"] {
            assert_eq!(html.matches(part).count(), 1, "{part} in {html}");
        }
    }
}
