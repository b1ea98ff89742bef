//! The price of a knot, straight from its definition.

use saturating_splines::cgm::Scaling;

use super::case::Input;

/// What a unit of weight costs anywhere in a feature's range.
pub(crate) struct Prices {
    values: Vec<f64>,
    prices: Vec<f64>,
}

impl Prices {
    /// The feature must not be constant.
    pub(crate) fn new(input: &Input, weights: Option<&[f64]>) -> Self {
        let values = input.values();
        let spreads = match input.scaling {
            Scaling::Quantile if input.degree() > 0 => local_spreads(input, weights),
            _ => vec![values[values.len() - 1] - values[0]; values.len()],
        };
        let factor = input.penalty * if input.basis.is_some() { 1.0 } else { 2.0 };
        let (power, quarter) = (|spread: f64| spread.powi(input.degree() as i32), values.len() / 4);
        let usual = power(values[values.len() - 1 - quarter] - values[quarter]);
        let least = if input.degree() > 1 && !input.is_flat() { 1e-6 * usual } else { 0.0 };
        let prices = spreads.iter().map(|&spread| factor * power(spread).max(least));
        Self { prices: prices.collect(), values }
    }

    pub(crate) fn at(&self, knot: f64) -> f64 {
        interpolate(&self.values, |i| self.prices[i], knot)
    }
}

fn local_spreads(input: &Input, weights: Option<&[f64]>) -> Vec<f64> {
    let values = input.values();
    let last = values.len() - 1;
    let mut masses = vec![0.0; values.len()];
    for (row, &x) in input.x.iter().enumerate() {
        masses[values.partition_point(|&value| value < x)] += weights.map_or(1.0, |all| all[row]);
    }
    let mid_rank = |total: &mut f64, mass: &f64| {
        *total += mass;
        Some(*total - 0.5 * mass)
    };
    let ranks: Vec<f64> = masses.iter().scan(0.0, mid_rank).collect();
    let position = |i: usize| {
        ((ranks[i] - ranks[0]) / (ranks[last] - ranks[0])).midpoint(i as f64 / last as f64)
    };
    let positions: Vec<f64> = (0..=last).map(position).collect();
    let spread = |(&q, value): (&f64, &f64)| {
        let quantile = |q: f64| interpolate(&positions, |i| values[i] - value, q);
        let slope = |from: f64, to: f64| (quantile(to) - quantile(from)) / (to - from);
        let left = slope((q - 0.25).max(0.0), q.max(0.125));
        let right = slope(q.min(0.875), (q + 0.25).min(1.0));
        2.0 / (1.0 / left + 1.0 / right)
    };
    positions.iter().zip(&values).map(spread).collect()
}

fn interpolate(xs: &[f64], y: impl Fn(usize) -> f64, x: f64) -> f64 {
    let right = xs.partition_point(|&other| other <= x).clamp(1, xs.len() - 1);
    let (left, width) = (right - 1, xs[right] - xs[right - 1]);
    (xs[right] - x) / width * y(left) + (x - xs[left]) / width * y(right)
}
