//! Each estimate and its bounds against the truth.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::case::JudgedTax;

/// In percent of CPU time. Anything beyond is drawn at the edge.
const LEAST: f64 = 0.3;
const MOST: f64 = 100.0;
/// Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];

pub struct Panel<'a> {
    pub title: &'a str,
    pub series: Vec<(String, Vec<&'a JudgedTax>)>,
}

pub fn draw(path: &Path, panels: &[Panel; 2]) -> Result<()> {
    let root = SVGBackend::new(path, (1100, 560)).into_drawing_area();
    root.fill(&WHITE)?;
    for (area, panel) in root.split_evenly((1, 2)).iter().zip(panels) {
        draw_panel(area, panel)?;
    }
    Ok(root.present()?)
}

fn draw_panel(area: &DrawingArea<SVGBackend, Shift>, panel: &Panel) -> Result<()> {
    let mut chart = ChartBuilder::on(area)
        .caption(panel.title, ("sans-serif", 22))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(52)
        .build_cartesian_2d((LEAST..MOST).log_scale(), (LEAST..MOST).log_scale())?;
    chart
        .configure_mesh()
        .x_desc("True tax in the emulator, % of CPU time")
        .y_desc("Estimate and bounds, % of CPU time")
        .label_style(("sans-serif", 15))
        .light_line_style(TRANSPARENT)
        .draw()?;
    chart.draw_series(LineSeries::new([(LEAST, LEAST), (MOST, MOST)], BLACK))?;
    for ((name, cases), colour) in panel.series.iter().zip(COLOURS) {
        let bar = |case: &&JudgedTax| {
            let [truth, lower, value, upper] = [case.truth, case.lower, case.value, case.upper]
                .map(|share| (share * 100.0).clamp(LEAST, MOST));
            ErrorBar::new_vertical(truth, lower, value, upper, colour.filled(), 6)
        };
        chart
            .draw_series(cases.iter().filter(|case| !case.is_small()).map(bar))?
            .label(name)
            .legend(move |at| Circle::new(at, 4, colour.filled()));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperLeft)
        .label_font(("sans-serif", 15))
        .draw()?;
    Ok(())
}
