//! Strokes, shapes and text at fractional pixels, drawn by plotters.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(super) type Point = (f64, f64);

/// Plotters rounds to whole units, which makes curves ragged, so a pixel is this many units.
const UNITS: f64 = 10.0;
/// Plotters divides each font size by this.
const FONT_RATIO: f64 = 1.24;

pub(super) const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);
pub(super) const GREY: RGBColor = RGBColor(0x7a, 0x82, 0x8c);
pub(super) const FAINT: RGBColor = RGBColor(0xe8, 0xea, 0xed);

/// How a text is set. Its anchor is always at half its height.
#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: f64,
    pub bold: bool,
    pub upright: bool,
    pub anchor: HPos,
}

impl Font {
    pub(super) const fn new(size: f64) -> Self {
        Self { size, bold: false, upright: true, anchor: HPos::Center }
    }

    pub(super) const fn bold(self) -> Self {
        Self { bold: true, ..self }
    }

    pub(super) const fn turned(self) -> Self {
        Self { upright: false, ..self }
    }

    pub(super) const fn starting(self) -> Self {
        Self { anchor: HPos::Left, ..self }
    }

    pub(super) const fn ending(self) -> Self {
        Self { anchor: HPos::Right, ..self }
    }

    fn letter_width(self) -> f64 {
        self.size * if self.bold { 0.66 } else { 0.6 }
    }

    /// An estimate: the viewer chooses the font.
    pub(super) fn width(self, text: &str) -> f64 {
        self.letter_width() * text.chars().count() as f64
    }

    /// `text`, cut short with an ellipsis if it is wider than `room`.
    pub(super) fn fit(self, text: &str, room: f64) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let letters = (room / self.letter_width()) as usize;
        text.chars().take(letters.saturating_sub(1)).chain(['…']).collect()
    }
}

pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// The SVG document of what `draw` puts on a white canvas of this size in pixels.
pub(super) fn render(width: f64, height: f64, draw: impl FnOnce(&Canvas<'_>)) -> String {
    let (width, height) = (width.ceil(), height.ceil());
    let size = ((width * UNITS) as u32, (height * UNITS) as u32);
    let mut svg = String::new();
    let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
    canvas.rectangle((0.0, 0.0), (width, height), WHITE.into());
    draw(&canvas);
    drop(canvas);
    // The view box stays in units; the document's own size goes back to pixels.
    let in_units = format!(r#"width="{}" height="{}""#, size.0, size.1);
    let in_pixels = format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#);
    svg.replacen(&in_units, &in_pixels, 1)
}

fn units((x, y): Point) -> (i32, i32) {
    ((x * UNITS).round() as i32, (y * UNITS).round() as i32)
}

const INFALLIBLE: &str = "drawing into a string cannot fail";

impl Canvas<'_> {
    pub(super) fn stroke(&self, points: &[Point], color: RGBAColor, width: f64, dashed: bool) {
        let mut points: Vec<_> = points.iter().copied().map(units).collect();
        points.dedup();
        let style = color.stroke_width((width * UNITS) as u32);
        if dashed {
            let (dash, space) = (5 * UNITS as u32, 4 * UNITS as u32);
            self.0.draw(&plotters::element::DashedPathElement::new(points, dash, space, style))
        } else {
            self.0.draw(&PathElement::new(points, style))
        }
        .expect(INFALLIBLE);
    }

    pub(super) fn dot(&self, centre: Point, radius: f64, color: RGBAColor) {
        let circle = Circle::new(units(centre), (radius * UNITS) as u32, color.filled());
        self.0.draw(&circle).expect(INFALLIBLE);
    }

    pub(super) fn rectangle(&self, corner: Point, opposite: Point, color: RGBAColor) {
        let rectangle = Rectangle::new([units(corner), units(opposite)], color.filled());
        self.0.draw(&rectangle).expect(INFALLIBLE);
    }

    pub(super) fn text(&self, text: &str, at: Point, font: Font) {
        if text.is_empty() {
            return;
        }
        // Plotters escapes markup, but XML has no way at all to write these characters.
        let text =
            text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
        let weight = if font.bold { FontStyle::Bold } else { FontStyle::Normal };
        let turn = if font.upright { FontTransform::None } else { FontTransform::Rotate270 };
        let style = FontDesc::new(FontFamily::SansSerif, font.size * UNITS * FONT_RATIO, weight)
            .transform(turn)
            .color(&INK)
            .pos(Pos::new(font.anchor, VPos::Center));
        self.0.draw_text(&text, &style, units(at)).expect(INFALLIBLE);
    }
}
