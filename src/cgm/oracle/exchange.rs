//! The best vertex under several moment constraints or with knots between data values.
//!
//! Its knots are where the best uniform approximation of g by a polynomial q, with the error
//! measured in prices, errs most. Remez's exchange finds them. For any q, the largest
//! |g − q| / price bounds λ from above, so the certificate never depends on its convergence.

use super::Atoms;
use super::peaks::{Curve, Point};
use crate::cgm::data::Knot;
use crate::measure::Piece;

/// Passes after which the polynomial is left as it is.
const MAX_PASSES: usize = 24;
const MAX_EXCHANGES: usize = 48;

/// An upper bound on the feature's λ, within `slack` unless it is `enough`, and the best vertex found.
#[inline(always)]
pub(super) fn best_vertex(curve: &mut Curve, enough: f64, slack: f64) -> (f64, Atoms) {
    let Some(mut reference) = Reference::spread_over(curve) else {
        return (0.0, Atoms::default());
    };
    let (mut bound, mut margin, mut passes) = (reference.lambda, 1e-13, 0);
    loop {
        let level = (bound + slack.min(1e-3 * bound)).max(enough) * (1.0 + margin);
        let peaks = curve.peaks(&reference.polynomial, level, &[]);
        if peaks.is_empty() {
            return (level, reference.points.iter().map(|point| point.knot).collect());
        }
        passes += 1;
        if passes <= MAX_PASSES && reference.improve(peaks) {
            bound = reference.lambda;
        } else {
            let errors = peaks.iter().map(|peak| peak.relative_error(&reference.polynomial));
            (bound, margin) = (errors.fold(level.max(f64::MIN_POSITIVE), f64::max), 4.0 * margin);
            passes = MAX_PASSES;
        }
    }
}

/// Points at which the errors of `polynomial` alternate in sign and are all `lambda` prices.
struct Reference {
    points: Vec<Point>,
    lambda: f64,
    polynomial: Piece,
}

impl Reference {
    fn spread_over(curve: &Curve) -> Option<Self> {
        Some(Self::level(curve.spread_points(curve.order() + 1)?, curve.center()))
    }

    fn level(mut points: Vec<Point>, center: f64) -> Self {
        let knots: Atoms = points.iter().map(|point| point.knot).collect();
        let weights = unit_weights(&knots);
        let rate: f64 = points.iter().zip(weights).map(|(point, weight)| point.g * weight).sum();
        for (point, weight) in points.iter_mut().zip(weights) {
            point.knot.sign = -rate.signum() * weight.signum();
        }
        let polynomial = dual_polynomial(&mut points.clone(), knots.len() - 1, rate.abs(), center);
        Self { points, lambda: rate.abs(), polynomial }
    }

    /// Swaps in the worst of `peaks` for as long as λ rises, and says whether it did.
    fn improve(&mut self, peaks: &[Point]) -> bool {
        let start = self.lambda;
        for _ in 0..MAX_EXCHANGES {
            let errors = peaks.iter().map(|peak| (peak.relative_error(&self.polynomial), peak));
            let worst = errors.max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, &peak)) = worst.filter(|worst| worst.0 > self.lambda) else { break };
            let next = Self::level(self.swapped(peak), self.polynomial.origin);
            if next.lambda.is_nan() || next.lambda <= self.lambda {
                break;
            }
            *self = next;
        }
        self.lambda > start
    }

    /// The points with `peak` in place of the one that keeps the signs alternating.
    fn swapped(&self, peak: Point) -> Vec<Point> {
        let mut points = self.points.clone();
        let sign = -(peak.g - self.polynomial.value(peak.knot.position)).signum();
        let index = points.partition_point(|point| point.knot.position < peak.knot.position);
        let mut neighbors = index.saturating_sub(1)..(index + 1).min(points.len());
        if let Some(same) = neighbors.find(|&neighbor| points[neighbor].knot.sign == sign) {
            points[same] = peak;
        } else {
            points.insert(index, peak);
            points.remove(if index == 0 { points.len() - 1 } else { 0 });
        }
        points
    }
}

/// Weights of total price 1 on `order + 1` knots whose first `order` moments vanish: those of a
/// divided difference.
pub(super) fn unit_weights(knots: &[Knot]) -> [f64; 5] {
    let (mut weights, mut price) = ([0.0; 5], 0.0);
    for (index, knot) in knots.iter().enumerate() {
        let others = knots[..index].iter().chain(&knots[index + 1..]);
        weights[index] = 1.0 / others.map(|other| other.position - knot.position).product::<f64>();
        price += weights[index].abs() * knot.price;
    }
    weights.map(|weight| weight / price)
}

/// The polynomial with `order` coefficients at which atoms break even, at `lambda`, on the
/// `order` of `points` nearest to `center`.
pub(super) fn dual_polynomial(
    points: &mut [Point],
    order: usize,
    lambda: f64,
    center: f64,
) -> Piece {
    let distance = |point: &Point| point.knot.position - center;
    // Near points first, so that an extreme one touches only the highest coefficient.
    points.sort_by(|a, b| distance(a).abs().total_cmp(&distance(b).abs()));
    let mut differences = [0.0; 4];
    for (difference, point) in differences.iter_mut().zip(&points[..order]) {
        *difference = point.g + lambda * point.knot.sign * point.knot.price;
    }
    for reach in 1..order {
        for index in (reach..order).rev() {
            let width = points[index].knot.position - points[index - reach].knot.position;
            differences[index] = (differences[index] - differences[index - 1]) / width;
        }
    }
    let coefficients = (0..order).rev().fold([0.0; 4], |[c0, c1, c2, c3], index| {
        let root = distance(&points[index]);
        [differences[index] - root * c0, c0 - root * c1, c1 - root * c2, c2 - root * c3]
    });
    Piece { origin: center, scale: 1.0, coefficients }
}
