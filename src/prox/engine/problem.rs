//! A penalised linear model as the engine sees it: standardised columns, and no names.

use std::borrow::Cow;
use std::sync::Arc;

use super::blocks::Block;
use super::design::Column;
use super::moments::{Correlations, Moments};
use super::objective::Objective;
use super::rows::Rows;
use crate::loss::{Link, Loss};
use crate::prox::GroupLasso;
use crate::robust::weighted_median;
use crate::simd::sum_pairs;

/// Up to this many features, one Gram matrix of all of them is cheaper than passes over the rows.
const MAX_MOMENTS: usize = 1024;
/// The largest standard deviation of a column that is not standardised.
const MAX_SPREAD: f64 = 1e100;

/// Which variable has which penalty, at λ = 1. Variable 0 is the intercept.
#[derive(Clone, Debug, Default)]
pub(in crate::prox) struct Layout {
    /// The feature of each variable after the intercept. The unpenalised ones come first.
    pub(super) features: Vec<usize>,
    /// The rest of the variables, in order.
    pub(super) blocks: Vec<Block>,
    /// Groups that overlap. If there are any, they are the whole penalty, on a single block.
    pub(in crate::prox) coupled: Option<GroupLasso>,
}

impl Layout {
    /// A layout that so far has only these unpenalised features.
    pub(in crate::prox) fn new(free: impl IntoIterator<Item = usize>) -> Self {
        Self { features: free.into_iter().collect(), ..Self::default() }
    }

    /// Appends `features` as one block with the multipliers of `block`.
    pub(in crate::prox) fn push(&mut self, features: &[usize], block: Block) {
        let start = self.n_variables();
        self.features.extend(features);
        self.blocks.push(Block { span: start..self.n_variables(), ..block });
    }

    fn n_variables(&self) -> usize {
        1 + self.features.len()
    }

    pub(super) fn n_free(&self) -> usize {
        self.blocks.first().map_or(self.n_variables(), |block| block.span.start)
    }
}

/// The loss term of a problem.
pub(in crate::prox) struct Problem<'a> {
    loss: Arc<dyn Loss>,
    /// The intercept's column, then the features'.
    columns: Vec<Column<'a>>,
    y: Vec<f64>,
    weights: Vec<f64>,
    /// An intercept near the best constant's, and the offset plus that.
    intercept: f64,
    eta: Vec<f64>,
    correlations: Option<Correlations>,
}

impl<'a> Problem<'a> {
    /// The `weights` sum to 1. Fails with the first feature that is not finite or overflows.
    pub(in crate::prox) fn new(
        loss: Arc<dyn Loss>,
        features: Vec<Cow<'a, [f64]>>,
        (y, weights, mut eta): (Vec<f64>, Vec<f64>, Vec<f64>),
        standardize: bool,
    ) -> Result<Self, usize> {
        let intercept = first_intercept(&*loss, &y, &weights, &eta);
        eta.iter_mut().for_each(|eta| *eta += intercept);
        let is_tall = features.len() < y.len().min(MAX_MOMENTS);
        let mut columns = vec![Column::new(vec![1.0; y.len()].into())];
        columns.extend(features.into_iter().map(Column::new));
        let correlations = if is_tall && loss.is_quadratic() {
            Correlations::standardize(&mut columns, &*loss, &eta, &y, &weights)?
        } else {
            Column::standardize_all(&mut columns[1..], &weights).map(|()| None)?
        };
        if !standardize {
            columns.iter_mut().for_each(Column::unscale);
        }
        match columns[1..].iter().position(|column| column.spread() > MAX_SPREAD) {
            Some(feature) => Err(feature),
            None => Ok(Self { loss, columns, y, weights, intercept, eta, correlations }),
        }
    }

    pub(super) fn n_rows(&self) -> usize {
        self.y.len()
    }

    pub(super) fn is_quadratic(&self) -> bool {
        self.loss.is_quadratic()
    }

    /// The objective in the layout's variables, their columns, and the intercept at which it is.
    pub(super) fn start(self, layout: &Layout) -> (Box<dyn Objective + 'a>, Vec<Column<'a>>, f64) {
        let sources: Vec<usize> =
            [0].into_iter().chain(layout.features.iter().map(|j| j + 1)).collect();
        let mut columns: Vec<Column> = sources.iter().map(|&j| self.columns[j].clone()).collect();
        // A free column's scale is ours to choose. Matching the largest of the others keeps
        // gradient steps well conditioned.
        let (free, penalized) = columns.split_at_mut(layout.n_free());
        let spreads = penalized.iter().map(Column::spread).filter(|&spread| spread > 0.0);
        let spread = spreads.reduce(f64::max).unwrap_or(1.0);
        free.iter_mut().for_each(|column| column.set_spread(spread));

        let objective: Box<dyn Objective> = match &self.correlations {
            Some(correlations) => Box::new(Moments::new(correlations, &sources, &columns)),
            None => Box::new(Rows::new(self.loss, columns.clone(), self.y, self.weights, self.eta)),
        };
        (objective, columns, self.intercept)
    }
}

fn first_intercept(loss: &dyn Loss, y: &[f64], weights: &[f64], offset: &[f64]) -> f64 {
    let mean = |values: &[f64]| values[0] + sum_pairs(values, weights, |x, w| (x - values[0]) * w);
    let link = loss.link();
    match link {
        Link::Identity if loss.is_quadratic() => mean(y) - mean(offset),
        // One wild target would carry the mean so far off that no digit of the rest survives.
        Link::Identity => {
            let residuals = y.iter().zip(offset).map(|(y, offset)| y - offset);
            weighted_median(residuals.zip(weights.iter().copied())).unwrap_or(0.0)
        }
        Link::Logit => link.apply(mean(y)).clamp(-40.0, 40.0) - mean(offset),
        Link::Log => {
            let top = offset.iter().copied().fold(f64::MIN, f64::max);
            let exposure = sum_pairs(offset, weights, |offset, w| (offset - top).exp() * w);
            let log_mean = Some(mean(y).ln()).filter(|log| log.is_finite());
            log_mean.unwrap_or(-40.0) - top - exposure.ln()
        }
    }
}
