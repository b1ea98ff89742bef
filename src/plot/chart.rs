//! What one panel of a figure shows.

use super::axis::AxisSettings;
use super::series::{Ink, Marks, Series};

/// A title, two axes and the [`Series`] drawn on them, in the order added.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Chart {
    pub(super) title: String,
    pub(super) x: AxisSettings,
    pub(super) y: AxisSettings,
    pub(super) series: Vec<Series>,
    pub(super) top_label: String,
    pub(super) top_ticks: Vec<(f64, String)>,
    colors_used: usize,
}

impl Chart {
    /// An empty chart.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds a series.
    pub fn with(mut self, mut series: Series) -> Self {
        if series.ink == Ink::Next {
            series.ink = Ink::Palette(self.colors_used);
            self.colors_used += 1;
        }
        self.series.push(series);
        self
    }

    /// Adds several series.
    pub fn with_all(self, series: impl IntoIterator<Item = Series>) -> Self {
        series.into_iter().fold(self, Self::with)
    }

    /// Names the x axis.
    pub fn x_label(mut self, label: impl Into<String>) -> Self {
        self.x.label = label.into();
        self
    }

    /// Names the y axis.
    pub fn y_label(mut self, label: impl Into<String>) -> Self {
        self.y.label = label.into();
        self
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(mut self) -> Self {
        self.x.log = true;
        self
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(mut self) -> Self {
        self.y.log = true;
        self
    }

    /// Shows this range of x, not that of the series.
    pub fn x_range(mut self, low: f64, high: f64) -> Self {
        self.x.range = Some((low, high));
        self
    }

    /// Shows this range of y, not that of the series.
    pub fn y_range(mut self, low: f64, high: f64) -> Self {
        self.y.range = Some((low, high));
        self
    }

    /// Writes these names, not numbers, at x = 0, 1, 2 and so on.
    pub fn categories(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.x.categories = names.into_iter().map(Into::into).collect();
        self
    }

    /// Writes these names, not numbers, at y = 0, 1, 2 and so on.
    pub fn y_categories(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.y.categories = names.into_iter().map(Into::into).collect();
        self
    }

    /// Adds a second x axis on top, with a text at each x that has room for it.
    pub fn top_axis(
        mut self,
        label: impl Into<String>,
        ticks: impl IntoIterator<Item = (f64, String)>,
    ) -> Self {
        self.top_label = label.into();
        self.top_ticks = ticks.into_iter().collect();
        self
    }

    pub(super) fn has_heat_map(&self) -> bool {
        self.series.iter().any(|series| matches!(series.marks, Marks::Heat { .. }))
    }

    /// The x and the y values that the axes must reach.
    pub(super) fn extent(&self) -> (Vec<f64>, Vec<f64>) {
        let (xs, ys): (Vec<_>, Vec<_>) = self.series.iter().map(|s| s.marks.extent()).unzip();
        (xs.concat(), ys.concat())
    }
}
