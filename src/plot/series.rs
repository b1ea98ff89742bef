//! The things that a chart draws.

/// One line, cloud of points or other set of marks on a [`Chart`](super::Chart).
#[derive(Clone, Debug)]
#[must_use]
pub struct Series {
    pub(super) marks: Marks,
    pub(super) label: Option<String>,
    pub(super) ink: Ink,
    pub(super) dashed: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Marks {
    Line(Vec<(f64, f64)>),
    Points(Vec<(f64, f64)>),
    ErrorBars(Vec<(f64, f64, f64)>),
    Bars(Vec<(f64, f64)>),
    Rug(Vec<f64>),
    Vertical(f64),
    Horizontal(f64),
    Heat { x_edges: Vec<f64>, y_edges: Vec<f64>, values: Vec<f64> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ink {
    /// The next colour of the palette, chosen when the series joins a chart.
    Next,
    Palette(usize),
    Muted,
}

impl Series {
    fn new(marks: Marks) -> Self {
        Self { marks, label: None, ink: Ink::Next, dashed: false }
    }

    /// A line through `points`, in their order.
    pub fn line(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Marks::Line(points.into_iter().collect()))
    }

    /// A dot at each of `points`.
    pub fn points(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Marks::Points(points.into_iter().collect()))
    }

    /// For each `(x, y, error)`, a dot with a bar from `y - error` to `y + error`.
    pub fn error_bars(points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self::new(Marks::ErrorBars(points.into_iter().collect()))
    }

    /// For each `(x, height)`, a bar from zero. Bars suit an x axis with steps of 1, such as that
    /// of [`Chart::categories`](super::Chart::categories).
    pub fn bars(bars: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Marks::Bars(bars.into_iter().collect()))
    }

    /// A short stroke on the x axis at each value. A rug never widens the axis.
    pub fn rug(values: impl IntoIterator<Item = f64>) -> Self {
        Self::new(Marks::Rug(values.into_iter().collect())).muted()
    }

    /// A dashed line from the bottom to the top of the chart.
    pub fn vertical(x: f64) -> Self {
        Self::new(Marks::Vertical(x)).dashed()
    }

    /// A dashed line across the chart.
    pub fn horizontal(y: f64) -> Self {
        Self::new(Marks::Horizontal(y)).dashed()
    }

    /// Cells coloured from blue (negative) through white to red (positive), with a key.
    ///
    /// `value(i, j)` is that of the cell from `x_edges[i]` to `x_edges[i + 1]` and from
    /// `y_edges[j]` to `y_edges[j + 1]`.
    pub fn heat_map(
        x_edges: Vec<f64>,
        y_edges: Vec<f64>,
        mut value: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let (columns, rows) = (x_edges.len().saturating_sub(1), y_edges.len().saturating_sub(1));
        let values = (0..columns * rows).map(|cell| value(cell / rows, cell % rows)).collect();
        Self::new(Marks::Heat { x_edges, y_edges, values }).muted()
    }

    /// Lists the series in the legend.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Uses colour number `index` of the palette. By default each series takes the next one.
    pub fn color(mut self, index: usize) -> Self {
        self.ink = Ink::Palette(index);
        self
    }

    /// Draws in grey, for data behind a fit.
    pub fn muted(mut self) -> Self {
        self.ink = Ink::Muted;
        self
    }

    /// Dashes a line.
    pub fn dashed(mut self) -> Self {
        self.dashed = true;
        self
    }
}

impl Marks {
    /// The x and the y values that the axes must reach.
    pub(super) fn extent(&self) -> (Vec<f64>, Vec<f64>) {
        match self {
            Self::Line(points) | Self::Points(points) => points.iter().copied().unzip(),
            Self::ErrorBars(points) => points
                .iter()
                .flat_map(|&(x, y, error)| [(x, y - error), (x, y), (x, y + error)])
                .unzip(),
            Self::Bars(bars) => {
                bars.iter().flat_map(|&(x, y)| [(x - 0.5, 0.0), (x + 0.5, y)]).unzip()
            }
            Self::Rug(_) => (vec![], vec![]),
            Self::Vertical(x) => (vec![*x], vec![]),
            Self::Horizontal(y) => (vec![], vec![*y]),
            Self::Heat { x_edges, y_edges, .. } => (x_edges.clone(), y_edges.clone()),
        }
    }
}
