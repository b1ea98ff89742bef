//! A model's summary, and the pictures of tuning and of a path.

use std::fmt;

use super::{Certificate, Model};
#[cfg(feature = "plot")]
use crate::plot::{Chart, Figure, Series};
use crate::text::{count, name, number, write_columns};

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let schema = &self.schema;
        let (loss, penalty) = (name(&schema.loss), name(&schema.penalty));
        writeln!(f, "Linear model: {loss} loss, {penalty}, {}", count(schema.n_rows, "row"))?;
        if let [negative, positive] = self.classes() {
            writeln!(f, "Log-odds of `{}` against `{}`", name(positive), name(negative))?;
        }
        let columns = count(schema.inputs.len(), "column");
        writeln!(f, "Keeps {} of {columns}\n", self.selected().len())?;

        let names = self.coefficient_names();
        let slopes = self.fit.coefficients.iter().map(|&(j, value)| (names[j].as_str(), value));
        let rows = [("(intercept)", self.intercept())].into_iter().chain(slopes);
        let rows: Vec<_> = rows.map(|(label, value)| [name(label), number(value)]).collect();
        write_columns(f, "<>", &rows)?;
        writeln!(f)?;

        if let Some(tuning) = self.tuning() {
            tuning.write_summary(f, "lambda", "coefficients")?;
        }
        let &Certificate { lambda, objective, gap, status, .. } = self.certificate();
        let [lambda, objective] = [lambda, objective].map(number);
        writeln!(f, "At lambda = {lambda}: objective {objective}, gap {gap:.1e}, {status}")
    }
}

#[cfg(feature = "plot")]
impl Model {
    /// The tuning curve with error bars and model sizes, unless λ was given.
    pub fn plot_tuning(&self) -> Option<Figure> {
        self.tuning().map(|tuning| tuning.chart("λ").into())
    }
}

#[cfg(feature = "plot")]
impl super::Path {
    /// The [`chart`](Self::chart) as a figure of its own.
    pub fn plot(&self) -> Figure {
        self.chart().into()
    }

    /// Each coefficient against λ, in its feature's own units. The first to enter are named.
    pub fn chart(&self) -> Chart {
        const NAMED: usize = 8;

        let names: Vec<String> = self.schema.feature_names().collect();
        let fits = || self.fits.iter().filter(|fit| fit.certificate.lambda > 0.0);
        let mut entered = vec![false; names.len()];
        let features = fits().flat_map(|fit| &fit.coefficients).map(|&(j, _)| j);
        let by_entry = features.filter(|&j| !std::mem::replace(&mut entered[j], true));
        let mut lines: Vec<Series> = (by_entry.enumerate())
            .map(|(rank, j)| {
                let line =
                    Series::line(fits().map(|fit| (fit.certificate.lambda, fit.coefficient(j))));
                if rank < NAMED { line.color(rank).label(&names[j]) } else { line.muted() }
            })
            .collect();
        // The grey lines go underneath.
        let named = NAMED.min(lines.len());
        lines.rotate_left(named);
        let sizes = fits().map(|fit| (fit.certificate.lambda, fit.coefficients.len().to_string()));
        let chart = Chart::new(&self.schema.penalty).with_all(lines);
        chart.x_label("λ").y_label("coefficient").log_x().top_axis("coefficients", sizes)
    }
}
