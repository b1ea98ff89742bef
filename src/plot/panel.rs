//! The layout of one chart: its title, legend, axes and grid.

use super::axis::Axis;
use super::canvas::{Canvas, FAINT, Font, GREY, Point};
use super::chart::Chart;
use super::frame::Frame;
use super::series::Series;

const TITLE: Font = Font::new(13.0).bold().starting();
const LABEL: Font = Font::new(12.0);
const TICK: Font = Font::new(10.5);
const LEGEND: Font = Font::new(11.0).starting();
const LINE_HEIGHT: f64 = 17.0;
const SWATCH_WIDTH: f64 = 18.0;
const LONGEST_TICK: f64 = 110.0;
const RIGHT_MARGIN: f64 = 18.0;

/// The room above and below a plotting area.
#[derive(Clone, Copy, Default)]
pub(super) struct Margins {
    pub top: f64,
    pub bottom: f64,
}

impl Margins {
    pub(super) fn max(self, other: Self) -> Self {
        Self { top: self.top.max(other.top), bottom: self.bottom.max(other.bottom) }
    }
}

pub(super) struct Panel<'a> {
    chart: &'a Chart,
    x: Axis,
    y: Axis,
    left: f64,
    width: f64,
    /// Each labelled series with its label, its line of the legend and its indent.
    legend: Vec<(&'a Series, String, usize, f64)>,
}

fn line_for(text: &str) -> f64 {
    if text.is_empty() { 0.0 } else { LINE_HEIGHT }
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, text)| TICK.width(text)).fold(0.0, f64::max).min(LONGEST_TICK)
}

impl<'a> Panel<'a> {
    pub(super) fn new(chart: &'a Chart, shared_y: &[f64], cell_width: f64) -> Self {
        let (xs, mut ys) = chart.extent();
        let (margin, key_width) = if chart.has_heat_map() { (0.0, 56.0) } else { (0.04, 0.0) };
        if !chart.has_heat_map() {
            ys.extend(shared_y);
        }
        let (x, y) = (Axis::new(&chart.x, &xs, margin / 2.0), Axis::new(&chart.y, &ys, margin));
        let left = line_for(&chart.y.label) + widest(&y.ticks).max(24.0) + 14.0;
        let width = cell_width - left - RIGHT_MARGIN - key_width;

        let (mut legend, mut line, mut indent) = (Vec::new(), 0, 0.0);
        for series in &chart.series {
            let Some(label) = &series.label else { continue };
            let label = LEGEND.fit(label, width - SWATCH_WIDTH);
            let entry_width = SWATCH_WIDTH + 4.0 + LEGEND.width(&label);
            if indent > 0.0 && indent + entry_width > width {
                (line, indent) = (line + 1, 0.0);
            }
            legend.push((series, label, line, indent));
            indent += entry_width + 10.0;
        }
        Self { chart, x, y, left, width, legend }
    }

    /// Whether the names of the categories only fit when turned on end.
    fn turns_ticks(&self) -> bool {
        self.chart.x.categories.len() as f64 * (widest(&self.x.ticks) + 6.0) > self.width
    }

    fn tick_height(&self) -> f64 {
        if self.turns_ticks() { widest(&self.x.ticks) + 8.0 } else { LINE_HEIGHT }
    }

    pub(super) fn margins(&self) -> Margins {
        let legend_lines = self.legend.last().map_or(0, |entry| entry.2 + 1);
        let top_axis = if self.chart.top_ticks.is_empty() { 0.0 } else { LINE_HEIGHT };
        let above = legend_lines as f64 * LINE_HEIGHT + top_axis + line_for(&self.chart.top_label);
        Margins {
            top: 10.0 + line_for(&self.chart.title) + above,
            bottom: self.tick_height() + line_for(&self.chart.x.label) + 12.0,
        }
    }

    pub(super) fn draw(&self, canvas: &Canvas<'_>, corner: Point, margins: Margins, height: f64) {
        let frame = Frame {
            canvas,
            x: &self.x,
            y: &self.y,
            left: corner.0 + self.left,
            bottom: corner.1 + margins.top + height,
            width: self.width,
            height,
        };
        self.draw_heading(&frame, corner.1 + 11.0);
        self.draw_y_axis(&frame, corner.0);
        self.draw_x_axis(&frame);
        self.draw_top_axis(&frame);
        self.chart.series.iter().for_each(|series| frame.draw(series));
    }

    fn draw_heading(&self, frame: &Frame<'_, '_>, top: f64) {
        let title = TITLE.fit(&self.chart.title, self.width + RIGHT_MARGIN);
        frame.canvas.text(&title, (frame.left, top), TITLE);
        for (series, label, line, indent) in &self.legend {
            let (x, y) = (frame.left + indent, top + line_for(&title) + *line as f64 * LINE_HEIGHT);
            frame.draw_swatch(series, (x, y + 1.0), SWATCH_WIDTH - 2.0);
            frame.canvas.text(label, (x + SWATCH_WIDTH + 2.0, y + 1.0), LEGEND);
        }
    }

    fn draw_y_axis(&self, frame: &Frame<'_, '_>, edge: f64) {
        for (at, text) in spaced(&self.y, &self.y.ticks, frame.height, |_| TICK.size) {
            let (start, end) = (frame.pixel((0.0, at)), frame.pixel((1.0, at)));
            frame.canvas.stroke(&[start, end], FAINT.into(), 1.0, false);
            frame.canvas.text(&text, (start.0 - 6.0, start.1), TICK.ending());
        }
        let label = LABEL.fit(&self.chart.y.label, frame.height + 30.0);
        frame.canvas.text(&label, (edge + 12.0, frame.pixel((0.0, 0.5)).1), LABEL.turned());
    }

    fn draw_x_axis(&self, frame: &Frame<'_, '_>) {
        let (canvas, turned) = (frame.canvas, self.turns_ticks());
        let room = |text: &str| if turned { TICK.size - 1.0 } else { TICK.width(text) + 4.0 };
        for (at, text) in spaced(&self.x, &self.x.ticks, frame.width, room) {
            let (x, y) = frame.pixel((at, 0.0));
            if self.chart.x.categories.is_empty() {
                canvas.stroke(&[(x, y), frame.pixel((at, 1.0))], FAINT.into(), 1.0, false);
            }
            canvas.stroke(&[(x, y), (x, y + 3.0)], GREY.into(), 1.0, false);
            let (drop, font) = if turned { (6.0, TICK.turned().ending()) } else { (12.0, TICK) };
            canvas.text(&text, (x, y + drop), font);
        }
        canvas.stroke(&[frame.pixel((0.0, 0.0)), frame.pixel((1.0, 0.0))], GREY.into(), 1.0, false);
        let (x, y) = frame.pixel((0.5, 0.0));
        let label = LABEL.fit(&self.chart.x.label, frame.width + 30.0);
        canvas.text(&label, (x, y + self.tick_height() + 11.0), LABEL);
    }

    fn draw_top_axis(&self, frame: &Frame<'_, '_>) {
        let room = |text: &str| TICK.width(text) + 12.0;
        for (at, text) in spaced(&self.x, &self.chart.top_ticks, frame.width, room) {
            let (x, y) = frame.pixel((at, 1.0));
            frame.canvas.stroke(&[(x, y), (x, y - 3.0)], GREY.into(), 1.0, false);
            frame.canvas.text(&text, (x, y - 11.0), TICK);
        }
        let (x, y) = frame.pixel((0.5, 1.0));
        frame.canvas.text(&self.chart.top_label, (x, y - 26.0), TICK);
    }
}

/// The ticks on an axis of `length` pixels, as fractions, without those that would overlap.
fn spaced(
    axis: &Axis,
    ticks: &[(f64, String)],
    length: f64,
    room: impl Fn(&str) -> f64,
) -> Vec<(f64, String)> {
    let mut ticks: Vec<_> = ticks
        .iter()
        .filter_map(|(value, text)| Some((axis.inside(*value)?, TICK.fit(text, LONGEST_TICK))))
        .collect();
    ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
    let widest = ticks.iter().map(|(_, text)| room(text)).fold(0.0, f64::max);
    ticks.dedup_by(|next, kept| (next.0 - kept.0) * length < widest);
    ticks
}
