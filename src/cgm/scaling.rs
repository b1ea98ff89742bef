//! The local spread of a feature, from which a knot's price follows.

use super::Column;

/// What a unit of weight costs at each knot, in the feature's own units.
///
/// The price at degree k is ω^k for a spread ω, so that no fit depends on a feature's units.
/// Between two data values the price is interpolated linearly. From degree 2 on, a spline whose
/// tails grow pays at least 1e-6 of the price at ω = the distinct values' interquartile range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Scaling {
    /// ω is the spread of the data near the knot, so skewed features need no transform and an
    /// extreme value does not price out the bends among the others.
    ///
    /// A distinct value's position q in [0, 1] averages its weighted mid-rank among the rows and
    /// its rank among the distinct values. With Q the piecewise-linear inverse of q, ω is the
    /// harmonic mean of Q's slopes over [max(q − ¼, 0), max(q, ⅛)] and [min(q, ⅞), min(q + ¼, 1)].
    /// Values closer than 1e-12 of the distinct values' interquartile range count as one.
    #[default]
    Quantile,
    /// ω is the feature's range: the paper's problem, with each feature mapped onto [0, 1].
    Range,
}

const WINDOW: f64 = 0.25;
/// If windows shrank to nothing at the ends, knots there would be almost free.
const SHORTEST_WINDOW: f64 = 0.125;

/// ω at each distinct value, of which there must be at least two.
pub(super) fn spreads(column: &Column, scaling: Scaling, weights: Option<&[f64]>) -> Vec<f64> {
    let values = column.values();
    if scaling == Scaling::Range {
        return vec![values[values.len() - 1] - values[0]; values.len()];
    }
    let positions = positions(column, weights);
    let quantiles = Quantiles { positions: &positions, values, segment: 0 };
    let (mut below, mut above) = (quantiles, quantiles);
    let first_end = { quantiles }.at(SHORTEST_WINDOW);
    let last_start = { quantiles }.at(1.0 - SHORTEST_WINDOW);
    let spread = |(&q, &value): (&f64, &f64)| {
        let here = Point { position: q, base: value, excess: 0.0 };
        let left_end = if q < SHORTEST_WINDOW { first_end } else { here };
        let right_start = if q > 1.0 - SHORTEST_WINDOW { last_start } else { here };
        let left = below.at((q - WINDOW).max(0.0)).density_to(left_end);
        let right = right_start.density_to(above.at((q + WINDOW).min(1.0)));
        2.0 / (left + right)
    };
    positions.iter().zip(values).map(spread).collect()
}

fn positions(column: &Column, weights: Option<&[f64]>) -> Vec<f64> {
    let last = column.values().len() - 1;
    let mut below = 0.0;
    let mid_rank = |code| {
        let rows = column.rows(code..code + 1);
        let weight = match weights {
            Some(weights) => rows.iter().map(|&row| weights[row as usize]).sum(),
            None => rows.len() as f64,
        };
        below += weight;
        below - 0.5 * weight
    };
    let mut ranks: Vec<f64> = (0..=last).map(mid_rank).collect();
    let (lowest, span) = (ranks[0], ranks[last] - ranks[0]);
    for (code, rank) in ranks.iter_mut().enumerate() {
        *rank = 0.5 * ((*rank - lowest) / span + code as f64 / last as f64);
    }
    ranks
}

/// A point of Q. Its value is `base + excess`, kept apart so that a large offset cancels exactly.
#[derive(Clone, Copy)]
struct Point {
    position: f64,
    base: f64,
    excess: f64,
}

impl Point {
    /// The reciprocal of Q's slope from here to `end`.
    fn density_to(self, end: Self) -> f64 {
        (end.position - self.position) / ((end.base - self.base) + (end.excess - self.excess))
    }
}

/// Evaluates Q at positions that never decrease.
#[derive(Clone, Copy)]
struct Quantiles<'a> {
    positions: &'a [f64],
    values: &'a [f64],
    segment: usize,
}

impl Quantiles<'_> {
    #[inline(always)]
    fn at(&mut self, position: f64) -> Point {
        while self.positions[self.segment + 1] < position {
            self.segment += 1;
        }
        let (from, to) = (self.segment, self.segment + 1);
        let slope =
            (self.values[to] - self.values[from]) / (self.positions[to] - self.positions[from]);
        // From the nearer end, in case the other is extreme.
        let is_early = position - self.positions[from] < self.positions[to] - position;
        let near = if is_early { from } else { to };
        Point {
            position,
            base: self.values[near],
            excess: (position - self.positions[near]) * slope,
        }
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    fn quantile_spreads(x: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        spreads(&Column::new(x).unwrap(), Scaling::Quantile, weights)
    }

    #[test]
    fn uniform_and_binary_features_are_priced_at_their_range() {
        let uniform: Vec<f64> = (0..=20).map(|i| 1.7e12 + f64::from(i)).collect();
        assert_relative_eq!(quantile_spreads(&uniform, None)[..], [20.0; 21][..], epsilon = 1e-12);
        assert_eq!(quantile_spreads(&[1.0, 4.0, 1.0, 1.0], None), [3.0, 3.0]);
    }

    #[test]
    fn an_extreme_value_is_dear_only_at_itself() {
        let x: Vec<f64> = (0..100).map(|i| f64::from(i) / 100.0).chain([1e15]).collect();
        let spreads = quantile_spreads(&x, None);
        assert!(spreads[..100].iter().all(|spread| (0.99..2.01).contains(spread)));
        assert!(spreads[100] > 1e15);
    }

    #[test]
    fn integer_weights_equal_repeated_rows() {
        assert_eq!(
            quantile_spreads(&[0.0, 1.0, 5.0, 6.0], Some(&[3.0, 1.0, 2.0, 1.0])),
            quantile_spreads(&[0.0, 0.0, 0.0, 1.0, 5.0, 5.0, 6.0], None)
        );
    }
}
