//! Bills side by side, each stacked by mechanism, with its bounds. The shapes stretch with the
//! screen and the labels do not, so the labels are not part of the drawing.

use std::ops::Range;

use askama::Template;
use mitax_model::mechanism::Mechanism;
use mitax_model::tax::Bill;

use crate::render::figures::figure;
use crate::render::view::{Palette, layers, plot_ceiling, words};

/// As many as a phone has room for.
const MOST_LABELS: usize = 6;

/// Each place is a percentage of the width or the height. With no bills it shows nothing.
#[derive(Template)]
#[template(path = "parts/plot.html")]
pub struct Plot {
    title: (&'static str, &'static str),
    /// For those who cannot see it.
    description: String,
    columns: Vec<Column>,
    labels: Vec<(f64, String)>,
    ticks: Vec<(f64, String)>,
    legend: Vec<(Mechanism, &'static str)>,
}

struct Column {
    left: f64,
    width: f64,
    /// The lower bound, the estimate and the upper bound. `None` is unknown.
    heights: Option<[f64; 3]>,
    /// Each with its bottom and its top.
    layers: Vec<(&'static str, f64, f64)>,
}

pub enum Axis {
    /// The bills follow one another, and end now.
    Time,
    /// A label for each bill.
    Labels(Vec<String>),
}

impl Axis {
    /// For bills that a table beneath the plot numbers.
    pub fn numbering(count: usize) -> Self {
        Self::Labels((1..=count).map(|number| number.to_string()).collect())
    }
}

/// Where things stand along the horizontal axis.
struct Positions {
    whole: Range<f64>,
    columns: Vec<Range<f64>>,
    labels: Vec<(f64, String)>,
}

impl Positions {
    fn in_time(bills: &[Bill]) -> Self {
        let mut time = -bills.iter().map(|bill| bill.wall_seconds.0).sum::<f64>();
        let whole = time.min(-60.0)..0.0;
        let columns = bills.iter().map(|bill| {
            time += bill.wall_seconds.0;
            time - bill.wall_seconds.0..time
        });
        let fits = |step: &u32| f64::from(step * 4) >= -whole.start;
        let step = [15, 30, 60, 120, 300, 600]
            .into_iter()
            .find(fits)
            .unwrap_or(900);
        let labels = (0..=4).map(|index| {
            let label = match index * step {
                0 => "now".to_owned(),
                ago if step < 60 => format!("-{ago} s"),
                ago => format!("-{} min", ago / 60),
            };
            (-f64::from(index * step), label)
        });
        Self {
            columns: columns.collect(),
            labels: labels.filter(|(at, _)| *at >= whole.start).collect(),
            whole,
        }
    }

    fn in_turn(labels: &[String]) -> Self {
        let middles = (0..labels.len()).map(|index| index as f64 + 0.5);
        // A few columns keep to the middle, rather than grow fat.
        let margin = 6_usize.saturating_sub(labels.len()) as f64 / 2.0;
        let mut labelled: Vec<_> = middles.clone().zip(labels.iter().cloned()).collect();
        labelled.dedup_by(|(_, later), (_, earlier)| later == earlier);
        let step = labelled.len().div_ceil(MOST_LABELS).max(1);
        Self {
            whole: -margin..labels.len() as f64 + margin,
            columns: middles.map(|middle| middle - 0.3..middle + 0.3).collect(),
            labels: labelled.into_iter().step_by(step).collect(),
        }
    }
}

impl Plot {
    pub fn of(
        title: (&'static str, &'static str),
        bills: &[Bill],
        axis: &Axis,
        palette: &Palette,
    ) -> Self {
        let Positions {
            whole,
            columns,
            labels,
        } = match axis {
            Axis::Time => Positions::in_time(bills),
            Axis::Labels(labels) => Positions::in_turn(labels),
        };
        let across = |at: f64| 100.0 * (at - whole.start) / (whole.end - whole.start);
        let ceiling = plot_ceiling(bills);
        let height = |share: f64| 100.0 * share / ceiling;
        let column = |(bill, place): (&Bill, Range<f64>)| {
            let stacked = layers(bill).into_iter().scan(0.0, |bottom, (name, top)| {
                Some((
                    palette.css(name),
                    std::mem::replace(bottom, height(top)),
                    height(top),
                ))
            });
            Column {
                left: across(place.start),
                width: across(place.end) - across(place.start),
                heights: bill
                    .share()
                    .map(|it| [it.lower, it.value, it.upper].map(height)),
                layers: stacked.collect(),
            }
        };
        let power = 10.0_f64.powf((ceiling / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|it| it * power)
            .into_iter()
            .find(|it| it * 5.0 >= ceiling);
        let ticks = (0..=5).map(|index| f64::from(index) * step.unwrap_or(10.0 * power));
        let [first, last] =
            [bills.first(), bills.last()].map(|it| words::share(it.and_then(Bill::share)));
        Self {
            title,
            description: format!(
                "A plot of {} figures. The first is {first}, and the last {last}.",
                bills.len()
            ),
            columns: bills.iter().zip(columns).map(column).collect(),
            labels: labels
                .into_iter()
                .map(|(at, text)| (across(at), text))
                .collect(),
            ticks: (ticks
                .filter(|&it| it <= ceiling)
                .map(|it| (height(it), tick(it))))
            .collect(),
            legend: (Palette::of(bills)
                .mechanisms()
                .rev()
                .map(|(name, _)| (name, palette.css(name))))
            .collect(),
        }
    }

    fn has_gaps(&self) -> bool {
        self.columns.iter().any(|it| it.heights.is_none())
    }

    /// The middle of each run of columns whose upper bound is above the top.
    fn overruns(&self) -> Vec<f64> {
        let is_cut = |it: &Column| it.heights.is_some_and(|[.., upper]| upper > 100.0);
        let runs = self
            .columns
            .chunk_by(|a, b| is_cut(a) == is_cut(b) && b.left - a.left < a.width * 1.1);
        let middle =
            |run: &[Column]| run[0].left + run.iter().map(|it| it.width).sum::<f64>() / 2.0;
        runs.filter(|run| is_cut(&run[0])).map(middle).collect()
    }
}

impl Column {
    /// Those that there is room for.
    fn bounds(&self) -> impl Iterator<Item = f64> {
        let both = self
            .heights
            .into_iter()
            .flat_map(|[lower, _, upper]| [lower, upper]);
        both.filter(|&it| it <= 100.0)
    }

    /// A path from `bottom` up to `top`.
    fn block(&self, bottom: f64, top: f64) -> String {
        let (left, width) = (self.left, self.width);
        format!(
            "M{left:.2} {:.1}h{width:.2}V{:.1}h-{width:.2}z",
            bottom.min(100.0),
            top.min(100.0)
        )
    }
}

fn tick(share: f64) -> String {
    let percent = figure(100.0 * share);
    if percent.contains('.') {
        format!("{}%", percent.trim_end_matches('0').trim_end_matches('.'))
    } else {
        percent + "%"
    }
}

#[cfg(test)]
mod tests {
    use mitax_model::stats::Seconds;

    use super::*;
    use crate::render::view::example;

    fn drawn(bills: &[Bill]) -> String {
        Plot::of(("", ""), bills, &Axis::Time, &Palette::of(bills)).to_string()
    }

    #[test]
    fn a_point_has_a_layer_for_each_mechanism_and_a_line_for_each_bound() {
        let svg = drawn(&example::live().timeline[..1]);
        for (part, count) in [
            (r##"fill="#e69f00""##, 1),
            (r##"fill="#009e73""##, 1),
            (r#"class="bound""#, 2),
            ("▲", 0),
        ] {
            assert_eq!(svg.matches(part).count(), count, "{svg}");
        }
    }

    #[test]
    fn an_upper_bound_above_the_top_has_an_arrow_and_no_line() {
        let mut bill = example::live().recent;
        bill.tax_seconds.as_mut().unwrap().upper *= 10.0;
        let svg = drawn(&[bill]);
        assert_eq!(svg.matches(r#"class="bound""#).count(), 1, "{svg}");
        assert!(svg.contains("▲") && svg.contains("above the top"), "{svg}");
    }

    #[test]
    fn an_unknown_point_is_marked_as_a_gap_and_has_no_bounds_at_zero() {
        let svg = drawn(&[Bill {
            wall_seconds: Seconds(5.0),
            cpu_seconds: Seconds(5.0),
            ..Bill::default()
        }]);
        assert_eq!(svg.matches("<path").count(), 1, "{svg}");
        assert!(svg.contains(r#"<path class="gap""#), "{svg}");
    }

    #[test]
    fn no_label_repeats() {
        let labels = Positions::in_turn(&["2 h", "2 h", "3 h", "3 h"].map(String::from)).labels;
        assert!(labels.iter().map(|(_, text)| text).eq(["2 h", "3 h"]));
    }

    #[test]
    fn ticks_have_no_needless_zeros() {
        let ticks = [0.0, 0.0005, 0.025, 0.1, 1.0].map(tick);
        assert_eq!(ticks, ["0%", "0.05%", "2.5%", "10%", "100%"]);
    }
}
