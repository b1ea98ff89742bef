//! A penalised linear model as the engine sees it: columns in block order, and no names.

use std::sync::Arc;

use super::blocks::Block;
use super::design::Column;
use crate::loss::{Link, Loss};
use crate::prox::GroupLasso;
use crate::simd::sum_pairs;

/// Which variable has which penalty, at λ = 1. Variable 0 is the intercept.
#[derive(Clone, Debug, Default)]
pub(in crate::prox) struct Layout {
    /// The feature of each variable after the intercept. The unpenalised ones come first.
    pub(in crate::prox) features: Vec<usize>,
    /// The rest of the variables, in order.
    pub(in crate::prox) blocks: Vec<Block>,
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

pub(in crate::prox) struct Problem<'a> {
    pub(in crate::prox) loss: Arc<dyn Loss>,
    pub(in crate::prox) features: Vec<Column<'a>>,
    pub(in crate::prox) y: Vec<f64>,
    /// They sum to 1.
    pub(in crate::prox) weights: Vec<f64>,
    pub(in crate::prox) offset: Vec<f64>,
}

impl<'a> Problem<'a> {
    /// The column of each variable. The scale of a free one is ours to choose, and matching the
    /// largest of the others keeps gradient steps well conditioned.
    pub(super) fn columns(&self, layout: &Layout) -> Vec<Column<'a>> {
        let features = layout.features.iter().map(|&j| self.features[j].clone());
        let mut columns: Vec<_> =
            [Column::ones(self.y.len())].into_iter().chain(features).collect();
        let (free, penalized) = columns.split_at_mut(layout.n_free());
        let spreads = penalized.iter().map(Column::spread).filter(|&spread| spread > 0.0);
        let spread = spreads.reduce(f64::max).unwrap_or(1.0);
        free.iter_mut().for_each(|column| *column = column.clone().with_spread(spread));
        columns
    }

    /// An intercept near the best constant's.
    pub(super) fn first_intercept(&self) -> f64 {
        let mean = |values: &[f64]| {
            values[0] + sum_pairs(values, &self.weights, |value, w| (value - values[0]) * w)
        };
        match self.loss.link() {
            Link::Identity => mean(&self.y) - mean(&self.offset),
            Link::Logit => Link::Logit.apply(mean(&self.y)).clamp(-40.0, 40.0) - mean(&self.offset),
            Link::Log => {
                let top = self.offset.iter().copied().fold(f64::MIN, f64::max);
                let exposure = sum_pairs(&self.offset, &self.weights, |o, w| (o - top).exp() * w);
                let log_mean = Some(mean(&self.y).ln()).filter(|log| log.is_finite());
                log_mean.unwrap_or(-40.0) - top - exposure.ln()
            }
        }
    }
}
