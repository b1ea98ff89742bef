//! The penalties that the estimator offers, and how each is laid out for the engine.

use std::fmt;
use std::ops::Range;

use crate::prox::engine::{Block, Layout};
use crate::prox::operator::check_l1_ratio;
use crate::prox::{GroupLasso, Groups};
use crate::{Error, Result};

/// The penalty R(w), which λ multiplies. Below, a is `l1_ratio` and f_j is a column's
/// [penalty factor](super::Linear::penalty_factor).
///
/// [`Groups`] count the table's columns. A column with several coefficients, such as a
/// categorical one, brings them all, and default weights count them.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Penalty {
    /// Σ f_j |w_j|.
    #[default]
    Lasso,
    /// Σ f_j (a|w_j| + (1 − a) w_j²/2). With a = 0 it is ridge.
    ElasticNet {
        /// The share a of the ℓ₁ term, from 0 to 1.
        l1_ratio: f64,
    },
    /// Σ_g ω_g ‖w_g‖₂, over groups that are disjoint, nested or overlapping. It drops whole groups.
    Group(Groups),
    /// a‖w‖₁ + (1 − a) Σ_g ω_g ‖w_g‖₂.
    SparseGroup {
        /// The groups, which may overlap.
        groups: Groups,
        /// The share a of the ℓ₁ term, from 0 to 1.
        l1_ratio: f64,
    },
    /// The [latent group lasso](crate::prox::LatentGroupLasso). It keeps whole groups.
    LatentGroup(Groups),
}

impl Penalty {
    /// The layout when column j has the coefficients `spans[j]` and the factor `factors[j]`.
    pub(super) fn layout(&self, spans: &[Range<usize>], factors: &[f64]) -> Result<Layout> {
        let expand = |groups: &Groups| {
            if factors.iter().any(|&factor| factor != 1.0) {
                let what = "a penalty factor with groups, which have weights instead,".to_owned();
                return Err(Error::Unsupported { what });
            }
            groups.expand(spans)
        };
        match self {
            Self::Lasso => elastic_net(spans, factors, 1.0),
            Self::ElasticNet { l1_ratio } => elastic_net(spans, factors, *l1_ratio),
            Self::Group(groups) => sum_of_norms(&expand(groups)?, 0.0),
            Self::SparseGroup { groups, l1_ratio } => sum_of_norms(&expand(groups)?, *l1_ratio),
            Self::LatentGroup(groups) => Ok(side_by_side(&expand(groups)?, 0.0)),
        }
    }
}

fn elastic_net(spans: &[Range<usize>], factors: &[f64], l1_ratio: f64) -> Result<Layout> {
    check_l1_ratio(l1_ratio)?;
    let features =
        spans.iter().zip(factors).flat_map(|(span, &f)| span.clone().map(move |j| (j, f)));
    let mut layout = Layout::new(features.clone().filter(|&(_, f)| f == 0.0).map(|(j, _)| j));
    for (j, f) in features.filter(|&(_, f)| f > 0.0) {
        layout.push(
            &[j],
            Block { l1: f * l1_ratio, ridge: f * (1.0 - l1_ratio), ..Block::default() },
        );
    }
    Ok(layout)
}

/// One block for each group. A feature in several gets a variable in each, which is exactly the
/// latent group lasso.
fn side_by_side(groups: &Groups, l1_ratio: f64) -> Layout {
    let is_free = |&(_, weight): &(&[usize], f64)| weight == 0.0 && l1_ratio == 0.0;
    let mut free: Vec<usize> = groups.iter().filter(is_free).flat_map(|g| g.0).copied().collect();
    free.sort_unstable();
    free.dedup();
    let mut layout = Layout::new(free);
    for (members, weight) in groups.iter().filter(|group| !is_free(group)) {
        let group = (1.0 - l1_ratio) * weight;
        layout.push(members, Block { l1: l1_ratio, group, ..Block::default() });
    }
    layout
}

fn sum_of_norms(groups: &Groups, l1_ratio: f64) -> Result<Layout> {
    check_l1_ratio(l1_ratio)?;
    if groups.is_disjoint() {
        return Ok(side_by_side(groups, l1_ratio));
    }
    let weighted = || groups.iter().filter(|&(_, weight)| weight > 0.0 || l1_ratio > 0.0);
    let mut penalized: Vec<usize> = weighted().flat_map(|group| group.0).copied().collect();
    penalized.sort_unstable();
    penalized.dedup();
    let position = |j: &usize| penalized.binary_search(j).ok();
    let mut layout = Layout::new((0..groups.n_features()).filter(|j| position(j).is_none()));
    if !penalized.is_empty() {
        let members = weighted().map(|(members, _)| members.iter().filter_map(position));
        let weights: Vec<f64> = weighted().map(|(_, weight)| weight).collect();
        let groups = Groups::new(penalized.len(), members)?.weights(weights)?;
        layout.push(&penalized, Block::default());
        layout.coupled = Some(GroupLasso::new(1.0, groups).l1_ratio(l1_ratio));
    }
    Ok(layout)
}

impl fmt::Display for Penalty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lasso => write!(f, "lasso"),
            Self::ElasticNet { l1_ratio } => write!(f, "elastic net (l1 ratio {l1_ratio})"),
            Self::Group(_) => write!(f, "group lasso"),
            Self::SparseGroup { l1_ratio, .. } => {
                write!(f, "sparse group lasso (l1 ratio {l1_ratio})")
            }
            Self::LatentGroup(_) => write!(f, "latent group lasso"),
        }
    }
}
