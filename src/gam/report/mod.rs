//! Models for people and for other systems: summaries, plots and SQL.

#[cfg(feature = "plot")]
mod path_plot;
#[cfg(feature = "plot")]
mod plots;
mod sql;
mod summary;

pub use sql::{Dialect, Sql};

use super::{Curve, MulticlassModel, Term};

/// The terms from the most important to the least.
fn ranked(terms: &[Term]) -> Vec<&Term> {
    let mut ranked: Vec<_> = terms.iter().collect();
    ranked.sort_by(|a, b| b.importance().total_cmp(&a.importance()));
    ranked
}

/// Each feature's importance and its term in every class, from the most important to the least.
fn ranked_across_classes(model: &MulticlassModel) -> Vec<(f64, Vec<&Term>)> {
    let terms = |index: usize| model.scores().iter().map(|score| &score.terms()[index]).collect();
    let importances = model.importances().into_iter().enumerate();
    let mut ranked: Vec<_> = importances.map(|(index, (_, value))| (value, terms(index))).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked
}

/// A curve without its spikes.
fn spline_value(curve: &Curve, x: f64) -> f64 {
    curve.spline.as_ref().map_or(0.0, |spline| spline.value(x))
}
