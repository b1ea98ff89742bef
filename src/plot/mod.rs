//! Small SVG charts, for the crate's own reports and for yours.
//!
//! A [`Figure`] is a grid of [`Chart`]s, and a chart is a list of [`Series`] on two axes.
//! Drawing cannot fail: a point that an axis cannot show (NaN, an infinity, zero on a log axis)
//! is left out. Titles and labels are escaped, so any text is safe in them.
//!
//! ```
//! use saturating_splines::plot::{Chart, Figure, Series};
//!
//! let squares = Series::line((0..10).map(|x| (f64::from(x), f64::from(x * x))));
//! let chart = Chart::new("Squares").x_label("x").with(squares.label("x²"));
//! assert!(Figure::from(chart).to_svg().contains("Squares"));
//! ```

mod axis;
mod canvas;
mod chart;
mod figure;
mod frame;
mod panel;
mod series;

pub use chart::Chart;
pub use figure::Figure;
pub use series::Series;
