//! Penalties that act on each coordinate alone.

use super::{Dual, Operator, load, soft_threshold};
use crate::Result;
use crate::error::{check_length, check_non_negative, check_parameter};

/// λ Σ f_j (a|w_j| + (1 − a) w_j²/2): the lasso at a = 1 and ridge at a = 0.
///
/// ```
/// use saturating_splines::prox::{ElasticNet, Operator};
///
/// let mut point = [3.0, -0.5, -0.5];
/// ElasticNet::lasso(1.0).weights([1.0, 1.0, 0.0]).prox(1.0, &mut point);
/// assert_eq!(point, [2.0, 0.0, -0.5]);
/// ```
#[derive(Clone, Debug)]
pub struct ElasticNet {
    lambda: f64,
    l1_ratio: f64,
    weights: Option<Vec<f64>>,
}

impl ElasticNet {
    /// The penalty with λ ≥ 0 and a = `l1_ratio` in [0, 1].
    pub fn new(lambda: f64, l1_ratio: f64) -> Self {
        Self { lambda, l1_ratio, weights: None }
    }

    /// The ℓ₁ norm λ Σ f_j |w_j|.
    pub fn lasso(lambda: f64) -> Self {
        Self::new(lambda, 1.0)
    }

    /// The weights f_j ≥ 0, which are 1 by default. A weight of 0 leaves its coordinate free.
    #[must_use]
    pub fn weights(mut self, weights: impl Into<Vec<f64>>) -> Self {
        self.weights = Some(weights.into());
        self
    }

    /// The multipliers of |w_j| and of w_j²/2.
    #[inline(always)]
    fn strengths(&self, j: usize) -> (f64, f64) {
        let strength = self.weights.as_ref().map_or(self.lambda, |f| self.lambda * f[j]);
        (strength * self.l1_ratio, strength * (1.0 - self.l1_ratio))
    }
}

pub(in crate::prox) fn check_l1_ratio(l1_ratio: f64) -> Result<()> {
    check_parameter("l1_ratio", "between 0 and 1", l1_ratio, (0.0..=1.0).contains(&l1_ratio))
}

impl Operator for ElasticNet {
    fn value(&self, point: &[f64]) -> f64 {
        let term = |(j, w): (usize, &f64)| {
            let (l1, ridge) = self.strengths(j);
            w.abs() * (l1 + 0.5 * ridge * w.abs())
        };
        point.iter().enumerate().map(term).sum()
    }

    fn prox(&self, step: f64, point: &mut [f64]) {
        for (j, w) in point.iter_mut().enumerate() {
            let (l1, ridge) = self.strengths(j);
            *w = soft_threshold(*w, step * l1) / (1.0 + step * ridge);
        }
    }

    fn validate(&self, dimension: usize) -> Result<()> {
        check_non_negative("lambda", self.lambda)?;
        check_l1_ratio(self.l1_ratio)?;
        let Some(weights) = &self.weights else { return Ok(()) };
        check_length("the list of penalty weights", dimension, weights.len())?;
        weights.iter().try_for_each(|&weight| check_non_negative("penalty weight", weight))
    }

    fn dual(&self, slope: &[f64], _memory: &[f64]) -> Option<Dual> {
        let terms = slope.iter().enumerate().map(|(j, &v)| (v, self.strengths(j)));
        if self.l1_ratio == 1.0 {
            return Dual::of_norm(terms.map(|(v, (l1, _))| load(v.abs(), l1)).fold(0.0, f64::max));
        }
        let conjugate = |(v, (l1, ridge))| 0.5 * load(soft_threshold(v, l1).powi(2), ridge);
        Dual::unscaled(terms.map(conjugate).sum())
    }
}
