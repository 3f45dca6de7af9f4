//! Compile time against run time, with a point for each compiler and program.

use crate::{COMPILERS, Figures, Result};
use plotters::prelude::*;
use std::path::Path;

const COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(60, 60, 60)];

pub fn draw(path: &Path, programs: &[[Figures; 3]]) -> Result<()> {
    let point = |figures: &[Figures; 3], compiler: usize| {
        let (own, best) = (figures[compiler], figures[2]);
        Some((own.compile_seconds / best.compile_seconds, own.run_seconds? / best.run_seconds?))
    };
    let slowest = programs.iter().filter_map(|figures| point(figures, 1)).fold(1.5, |most, (_, run)| run.max(most));
    let area = SVGBackend::new(path, (720, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(16)
        .set_left_and_bottom_label_area_size(48)
        .build_cartesian_2d((0.01..1.3).log_scale(), 0.8..slowest * 1.05)?;
    chart
        .configure_mesh()
        .light_line_style(WHITE)
        .x_desc("compile time, relative to llc -O2")
        .y_desc("run time, relative to llc -O2")
        .label_style(("sans-serif", 15))
        .draw()?;
    for (compiler, (name, colour)) in COMPILERS.into_iter().zip(COLOURS).enumerate() {
        let circles = programs
            .iter()
            .filter_map(|figures| point(figures, compiler))
            .map(|point| Circle::new(point, 4, colour.filled()));
        chart.draw_series(circles)?.label(name).legend(move |point| Circle::new(point, 4, colour.filled()));
    }
    chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft).label_font(("sans-serif", 15)).draw()?;
    Ok(area.present()?)
}
