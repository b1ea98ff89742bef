//! A grid of charts as one SVG document.

use std::fs;
use std::path::Path;

use super::canvas::{self, Font};
use super::chart::Chart;
use super::panel::{Margins, Panel};
use crate::{Error, Result};

const TITLE: Font = Font::new(16.0).bold().starting();
const BORDER: f64 = 10.0;

/// A grid of [`Chart`]s, ready to be written as SVG.
#[derive(Clone, Debug)]
#[must_use]
pub struct Figure {
    title: String,
    charts: Vec<Chart>,
    columns: usize,
    share_y: bool,
}

impl From<Chart> for Figure {
    fn from(chart: Chart) -> Self {
        Self::grid([chart])
    }
}

impl Figure {
    /// The charts in reading order, in up to four columns.
    pub fn grid(charts: impl IntoIterator<Item = Chart>) -> Self {
        let charts: Vec<_> = charts.into_iter().collect();
        let columns = match charts.len() {
            count @ ..=3 => count,
            4 => 2,
            5 | 6 | 9 => 3,
            _ => 4,
        };
        Self { title: String::new(), charts, columns: 1, share_y: false }.columns(columns)
    }

    /// Writes a title above the charts.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Puts this many charts in a row.
    pub fn columns(mut self, columns: usize) -> Self {
        self.columns = columns.clamp(1, self.charts.len().max(1));
        self
    }

    /// Gives one y range to all charts but heat maps, so that heights compare.
    pub fn share_y(mut self) -> Self {
        self.share_y = true;
        self
    }

    /// The SVG document.
    #[must_use]
    pub fn to_svg(&self) -> String {
        let (cell_width, plot_height) = match self.columns {
            1 => (660.0, 340.0),
            2 => (450.0, 250.0),
            _ => (310.0, 180.0),
        };
        let sharing = self.charts.iter().filter(|chart| self.share_y && !chart.has_heat_map());
        let shared_y: Vec<f64> = sharing.flat_map(|chart| chart.extent().1).collect();
        let panels: Vec<_> =
            self.charts.iter().map(|chart| Panel::new(chart, &shared_y, cell_width)).collect();
        // The charts of a row share their top and bottom margins, so that their axes line up.
        let rows: Vec<(&[Panel<'_>], Margins)> = panels
            .chunks(self.columns)
            .map(|row| (row, row.iter().map(Panel::margins).fold(Margins::default(), Margins::max)))
            .collect();
        let row_height = |margins: &Margins| margins.top + plot_height + margins.bottom;

        let header = BORDER + if self.title.is_empty() { 0.0 } else { 28.0 };
        let width = self.columns as f64 * cell_width + 2.0 * BORDER;
        let height = header + rows.iter().map(|row| row_height(&row.1)).sum::<f64>() + BORDER;
        canvas::render(width, height, |canvas| {
            let title = TITLE.fit(&self.title, width - 4.0 * BORDER);
            canvas.text(&title, (2.0 * BORDER, BORDER + 12.0), TITLE);
            let mut top = header;
            for (row, margins) in &rows {
                for (column, panel) in row.iter().enumerate() {
                    let corner = (BORDER + column as f64 * cell_width, top);
                    panel.draw(canvas, corner, *margins, plot_height);
                }
                top += row_height(margins);
            }
        })
    }

    /// Writes the SVG document to a file, creating its folder if need be.
    ///
    /// # Errors
    /// [`Error::Io`] if the folder or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(path, self.to_svg()))
            .map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Series;
    use super::*;

    fn texts(svg: &str) -> Vec<String> {
        let document = roxmltree::Document::parse(svg).unwrap();
        let texts = document.descendants().filter(|node| node.has_tag_name("text"));
        texts.map(|node| node.text().unwrap().trim().to_owned()).collect()
    }

    #[test]
    fn text_stays_text() {
        for name in ["a\"b", "x'); --", "<svg>", "]]>&", "温度", "bell\u{7}rings"] {
            let chart = Chart::new(name).x_label(name).y_label(name).categories([name]);
            let chart = chart.with(Series::bars([(0.0, 1.0)]).label(name));
            let found = texts(&Figure::from(chart).title(name).to_svg());
            let expected = name.replace('\u{7}', " ");
            assert_eq!(found.iter().filter(|text| **text == expected).count(), 6, "{name}");
        }
    }

    #[test]
    fn values_that_no_axis_can_show_are_left_out() {
        let values = [f64::NAN, f64::INFINITY, 0.0, -1.0, f64::MAX, f64::MIN, 5e-324, 1.0];
        let points = || values.into_iter().flat_map(|x| values.map(|y| (x, y)));
        let chart = Chart::new("wild").with_all([
            Series::line(points()),
            Series::line(points()).dashed(),
            Series::points(points()),
            Series::bars(points()),
            Series::error_bars(points().map(|(x, y)| (x, y, x))),
            Series::rug(values),
            Series::heat_map(values.to_vec(), values.to_vec(), |i, _| values[i]),
        ]);
        let narrow = chart.clone().x_range(0.0, 1e-9).y_range(f64::NAN, 1.0);
        let svg = Figure::grid([chart.clone(), chart.log_x().log_y(), narrow]).to_svg();
        assert_eq!(texts(&svg).iter().filter(|text| *text == "wild").count(), 3);
        assert!(!svg.contains("NaN") && !svg.contains("inf") && !svg.contains("=\"-"));
    }

    #[test]
    fn shared_axes_have_the_same_ticks() {
        let chart = |height| Chart::new("").with(Series::line([(0.0, 0.0), (1.0, height)]));
        let figure = Figure::grid([chart(1.0), chart(500.0)]);
        let count =
            |figure: &Figure| texts(&figure.to_svg()).iter().filter(|t| *t == "500").count();
        assert_eq!((count(&figure), count(&figure.clone().share_y())), (1, 2));
    }

    #[test]
    fn a_million_points_make_a_small_file() {
        let xs = (0..1_000_000).map(|i| f64::from(i) / 1e6);
        let points = xs.clone().map(|x| (x, x * x));
        let series = [Series::rug(xs), Series::points(points.clone()), Series::line(points)];
        assert!(Figure::from(Chart::new("").with_all(series)).to_svg().len() < 400_000);
    }

    #[test]
    fn an_empty_figure_is_a_document() {
        assert_eq!(texts(&Figure::grid([]).title("nothing").to_svg()), ["nothing"]);
    }
}
