//! Paths as figures.

use std::collections::HashMap;

use crate::gam::{Certificate, Model, MulticlassModel, Path};
use crate::plot::{Chart, Figure, Series};

const LABELLED_LINES: usize = 10;

/// The number of features at one point, and each term's name and importance.
type Point = (usize, Vec<(String, f64)>);

impl Path<Model> {
    /// Each term's importance against the budget. The ten that end highest are named.
    pub fn plot(&self) -> Figure {
        let point = |model: Model| {
            let terms = model.terms().iter().map(|term| (term.name().into(), term.importance()));
            let pairs = model.pairs().iter().map(|pair| (pair.name(), pair.importance()));
            (model.selected().len(), terms.chain(pairs).collect())
        };
        plot(self.certificates(), self.models().map(point))
    }
}

impl Path<MulticlassModel> {
    /// Each feature's importance against the budget. The ten that end highest are named.
    pub fn plot(&self) -> Figure {
        let point = |model: MulticlassModel| {
            let terms = model.importances().into_iter().map(|(name, value)| (name.into(), value));
            (terms.len(), terms.collect())
        };
        plot(self.certificates(), self.models().map(point))
    }
}

fn plot(certificates: &[Certificate], points: impl Iterator<Item = Point>) -> Figure {
    let taus: Vec<f64> = certificates.iter().map(|point| point.tau).collect();
    let mut importances: HashMap<String, Vec<f64>> = HashMap::new();
    let mut sizes = Vec::new();
    for (point, (n_features, terms)) in points.enumerate() {
        sizes.push((taus[point], n_features.to_string()));
        for (name, importance) in terms {
            importances.entry(name).or_insert_with(|| vec![0.0; taus.len()])[point] = importance;
        }
    }
    let mut lines: Vec<_> = importances.into_iter().collect();
    let last = taus.len() - 1;
    lines.sort_by(|a, b| b.1[last].total_cmp(&a.1[last]).then_with(|| a.0.cmp(&b.0)));
    let (named, others) = lines.split_at(LABELLED_LINES.min(lines.len()));
    let line = |values: &[f64]| Series::line(taus.iter().copied().zip(values.iter().copied()));
    Chart::new("Path")
        .x_label("budget τ")
        .y_label("importance")
        .log_x()
        .top_axis("features", sizes)
        .with_all(others.iter().map(|(_, values)| line(values).muted()))
        .with_all(named.iter().map(|(name, values)| line(values).label(name)))
        .into()
}
