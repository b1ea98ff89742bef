//! The marks inside a chart's plotting area.

use std::collections::HashSet;

use plotters::style::{Color, HSLColor, RGBAColor, RGBColor};

use super::axis::{Axis, AxisSettings};
use super::canvas::{Canvas, Font, GREY, Point};
use super::series::{Ink, Marks, Series};

/// Starts with Okabe and Ito's colours, which stay distinct for colour-blind readers.
const PALETTE: [RGBColor; 10] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x88, 0x22, 0x55),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x22, 0x22, 0x22),
];

/// A plotting area. Positions in it are fractions of its width and height.
pub(super) struct Frame<'a, 'svg> {
    pub canvas: &'a Canvas<'svg>,
    pub x: &'a Axis,
    pub y: &'a Axis,
    pub left: f64,
    pub bottom: f64,
    pub width: f64,
    pub height: f64,
}

fn color(series: &Series) -> RGBAColor {
    match series.ink {
        Ink::Palette(index) if index < PALETTE.len() => PALETTE[index].into(),
        // Steps of the golden ratio never repeat a hue.
        Ink::Palette(index) => HSLColor((0.618_034 * index as f64).fract(), 0.7, 0.6).to_rgba(),
        Ink::Muted | Ink::Next => GREY.mix(0.6),
    }
}

/// Blue at −1, white at 0 and red at 1.
fn heat(level: f64) -> RGBAColor {
    let (r, g, b) = if level < 0.0 { (0x21, 0x66, 0xac) } else { (0xb2, 0x18, 0x2b) };
    let blend = |full: u8| (250.0 + level.abs() * (f64::from(full) - 250.0)) as u8;
    RGBColor(blend(r), blend(g), blend(b)).into()
}

/// The part of the segment from `a` to `b` in the unit square.
fn clip(a: Point, b: Point) -> Option<[Point; 2]> {
    let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
    for (start, change) in [(a.0, b.0 - a.0), (a.1, b.1 - a.1)] {
        if change != 0.0 {
            let (zero, one) = (-start / change, (1.0 - start) / change);
            (enter, leave) = (enter.max(zero.min(one)), leave.min(zero.max(one)));
        } else if !(0.0..=1.0).contains(&start) {
            return None;
        }
    }
    let at = |t: f64| if t == 1.0 { b } else { (a.0 + t * (b.0 - a.0), a.1 + t * (b.1 - a.1)) };
    (enter <= leave).then(|| [at(enter), at(leave)])
}

impl Frame<'_, '_> {
    pub(super) fn pixel(&self, (x, y): Point) -> Point {
        (self.left + x.clamp(0.0, 1.0) * self.width, self.bottom - y.clamp(0.0, 1.0) * self.height)
    }

    fn position(&self, (x, y): Point) -> Option<Point> {
        self.x.fraction(x).zip(self.y.fraction(y))
    }

    pub(super) fn draw(&self, series: &Series) {
        let color = color(series);
        match &series.marks {
            Marks::Line(points) => {
                let width = if series.ink == Ink::Muted { 1.1 } else { 1.9 };
                self.line(points.iter().map(|&point| self.position(point)), series, width);
            }
            Marks::Points(points) => self.dots(points, color, series.ink == Ink::Muted),
            Marks::ErrorBars(points) => {
                for &(x, y, error) in points {
                    self.line([y - error, y + error].map(|y| self.position((x, y))), series, 0.8);
                    self.dots(&[(x, y)], color, false);
                }
            }
            Marks::Bars(bars) => {
                bars.iter().for_each(|&(x, y)| self.cell((x - 0.38, 0.0), (x + 0.38, y), color));
            }
            Marks::Rug(values) => self.rug(values, color),
            Marks::Vertical(x) => {
                self.line([0.0, 1.0].map(|y| Some((self.x.fraction(*x)?, y))), series, 1.2);
            }
            Marks::Horizontal(y) => {
                self.line([0.0, 1.0].map(|x| Some((x, self.y.fraction(*y)?))), series, 1.2);
            }
            Marks::Heat { x_edges, y_edges, values } => self.heat_map(x_edges, y_edges, values),
        }
    }

    pub(super) fn draw_swatch(&self, series: &Series, (x, y): Point, width: f64) {
        let (canvas, color) = (self.canvas, color(series));
        match series.marks {
            Marks::Points(_) | Marks::ErrorBars(_) => canvas.dot((x + width / 2.0, y), 3.0, color),
            Marks::Bars(_) => canvas.rectangle((x + 3.0, y - 5.0), (x + 13.0, y + 5.0), color),
            _ => canvas.stroke(&[(x, y), (x + width, y)], color, 1.9, series.dashed),
        }
    }

    /// Joins the positions, with a break at each `None` and wherever they leave the frame.
    fn line(&self, points: impl IntoIterator<Item = Option<Point>>, series: &Series, width: f64) {
        let points: Vec<_> = points.into_iter().collect();
        let mut runs: Vec<Vec<Point>> = Vec::new();
        for [start, end] in points.array_windows().filter_map(|&[from, to]| clip(from?, to?)) {
            let (start, end) = (self.pixel(start), self.pixel(end));
            match runs.last_mut() {
                Some(run) if run.last() == Some(&start) => run.push(end),
                _ => runs.push(vec![start, end]),
            }
        }
        runs.iter().for_each(|run| self.canvas.stroke(run, color(series), width, series.dashed));
    }

    /// At most one dot per pixel, so that the file's size does not grow with the data.
    fn dots(&self, points: &[Point], color: RGBAColor, small: bool) {
        let mut taken = HashSet::new();
        for position in points.iter().filter_map(|p| self.x.inside(p.0).zip(self.y.inside(p.1))) {
            let (x, y) = self.pixel(position);
            if taken.insert((x as i32, y as i32)) {
                self.canvas.dot((x, y), if small { 2.0 } else { 2.7 }, color);
            }
        }
    }

    fn rug(&self, values: &[f64], color: RGBAColor) {
        let mut taken = HashSet::new();
        for at in values.iter().filter_map(|&value| self.x.inside(value)) {
            let (x, y) = self.pixel((at, 0.0));
            if taken.insert(x as i32) {
                self.canvas.stroke(&[(x, y), (x, y - 6.0)], color, 0.9, false);
            }
        }
    }

    fn cell(&self, corner: Point, opposite: Point, color: RGBAColor) {
        if let Some((a, b)) = self.position(corner).zip(self.position(opposite)) {
            self.canvas.rectangle(self.pixel(a), self.pixel(b), color);
        }
    }

    fn heat_map(&self, x_edges: &[f64], y_edges: &[f64], values: &[f64]) {
        let finite = values.iter().filter(|value| value.is_finite());
        let largest = finite.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let cells = x_edges.windows(2).flat_map(|x| y_edges.windows(2).map(move |y| (x, y)));
        for ((x, y), value) in cells.zip(values).filter(|(_, value)| value.is_finite()) {
            let ends = self.position((x[0], y[0])).zip(self.position((x[1], y[1])));
            if let Some((a, b)) = ends.map(|(a, b)| (self.pixel(a), self.pixel(b))) {
                // Cells overlap a little, or anti-aliasing would show their seams.
                self.canvas.rectangle(a, (b.0 + 0.7, b.1 - 0.7), heat(value / largest));
            }
        }

        let (left, steps) = (self.left + self.width + 8.0, 40);
        let height_of = |fraction: f64| self.pixel((1.0, fraction)).1;
        for step in 0..steps {
            let [low, high] = [step, step + 1].map(|step| f64::from(step) / f64::from(steps));
            let opposite = (left + 9.0, height_of(high) - 0.7);
            self.canvas.rectangle((left, height_of(low)), opposite, heat(low + high - 1.0));
        }
        let key = Axis::new(&AxisSettings::default(), &[-largest, largest], 0.0);
        for (at, text) in key.ticks.iter().filter_map(|(v, text)| Some((key.inside(*v)?, text))) {
            self.canvas.text(text, (left + 13.0, height_of(at)), Font::new(10.5).starting());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn segments_are_cut_at_the_frame() {
        assert_eq!(clip((0.5, 0.5), (1.5, 1.0)), Some([(0.5, 0.5), (1.0, 0.75)]));
        assert_eq!(clip((0.5, -1.0), (0.5, 3.0)), Some([(0.5, 0.0), (0.5, 1.0)]));
        assert_eq!(clip((2.0, 0.0), (2.0, 1.0)), None);
        assert_eq!(clip((-1.0, 0.5), (0.5, 3.0)), None);
    }
}
