//! Where g strays furthest from a polynomial, between data values too.
//!
//! From degree 2 on, g is a cubic at most in each gap and has a continuous slope, so its values
//! and slopes at the data determine it. A cubic lies within the hull of its Bézier points, which
//! rules out nearly all gaps without finding a root.

use super::scan::Profile;
use crate::cgm::data::{Data, Knot};
use crate::measure::Piece;

/// A possible knot, and g there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub knot: Knot,
    pub g: f64,
}

impl Point {
    pub(super) fn relative_error(&self, polynomial: &Piece) -> f64 {
        (self.g - polynomial.value(self.knot.position)).abs() / self.knot.price
    }
}

#[derive(Debug, Default)]
pub(super) struct Buffers {
    errors: Vec<f64>,
    falls: Vec<f64>,
    hulls: Vec<f64>,
    peaks: Vec<Point>,
}

/// The profile of one feature as a function of the knot's position.
pub(super) struct Curve<'a> {
    pub data: &'a Data,
    pub profile: &'a Profile,
    pub buffers: &'a mut Buffers,
}

impl Curve<'_> {
    pub(super) fn order(&self) -> usize {
        self.data.basis().order()
    }

    pub(super) fn center(&self) -> f64 {
        self.data.values()[self.data.values().len() / 2]
    }

    /// `count` distinct points from end to end, if there are that many.
    pub(super) fn spread_points(&self, count: usize) -> Option<Vec<Point>> {
        let n_gaps = self.data.values().len() - 1;
        let point = |index: usize| {
            let rank = (index * n_gaps) as f64 / (count - 1).max(1) as f64;
            let gap = (rank as usize).min(n_gaps - 1);
            let share = rank - gap as f64;
            self.point_in(gap, if self.data.basis().is_smooth() { share } else { share.round() })
        };
        let points: Vec<Point> = (0..count).map(point).collect();
        points.is_sorted_by(|a, b| a.knot.position < b.knot.position).then_some(points)
    }

    pub(super) fn point_at(&self, knot: Knot) -> Point {
        let values = self.data.values();
        if knot.position == values[knot.cut] {
            return Point { knot, g: self.profile.g()[knot.cut] };
        }
        let gap = knot.cut - 1;
        let share = (knot.position - values[gap]) / (values[gap + 1] - values[gap]);
        Point {
            knot,
            g: evaluate(bezier(values, self.profile.g(), self.profile.fall(), gap), share),
        }
    }

    /// The point that is `share` of the way across a gap.
    fn point_in(&self, gap: usize, share: f64) -> Point {
        let (values, prices) = (self.data.values(), &self.data.prices);
        let position = values[gap] + share * (values[gap + 1] - values[gap]);
        self.point_at(if position <= values[gap] {
            self.data.knot(gap, 1.0)
        } else if share >= 1.0 || position >= values[gap + 1] {
            self.data.knot(gap + 1, 1.0)
        } else {
            let share = (position - values[gap]) / (values[gap + 1] - values[gap]);
            let price = (1.0 - share) * prices[gap] + share * prices[gap + 1];
            Knot { position, cut: gap + 1, sign: 1.0, price }
        })
    }

    /// The worst point of each stretch on which |g − `polynomial`| exceeds `level` prices, with
    /// the sign that an atom there should have. The `held` knots also end stretches.
    #[inline(always)]
    pub(super) fn peaks(&mut self, polynomial: &Piece, level: f64, held: &[Knot]) -> &[Point] {
        self.bound_gaps(polynomial, level);
        let mut peaks = std::mem::take(&mut self.buffers.peaks);
        peaks.clear();
        let mut stretch = Stretch::default();
        for (gap, _) in self.buffers.hulls.iter().enumerate().filter(|(_, hull)| **hull > 0.0) {
            for sign in [1.0, -1.0] {
                let (share, excess) = self.worst_in(gap, sign, level);
                if excess > 0.0 {
                    let n_held = held.partition_point(|knot| knot.cut <= gap);
                    if (sign, gap, n_held) != (stretch.sign, stretch.next_gap, stretch.n_held) {
                        peaks.extend(self.finish(&stretch));
                        stretch = Stretch { sign, n_held, ..Stretch::default() };
                    }
                    stretch.next_gap = gap + 1;
                    if excess > stretch.excess {
                        (stretch.excess, stretch.gap, stretch.share) = (excess, gap, share);
                    }
                }
            }
        }
        peaks.extend(self.finish(&stretch));
        self.buffers.peaks = peaks;
        &self.buffers.peaks
    }

    fn finish(&self, stretch: &Stretch) -> Option<Point> {
        let mut point =
            (stretch.excess > 0.0).then(|| self.point_in(stretch.gap, stretch.share))?;
        point.knot.sign = stretch.sign;
        Some(point)
    }

    /// Writes g − `polynomial`, its slope, and a bound on its excess in each gap.
    #[inline(always)]
    fn bound_gaps(&mut self, polynomial: &Piece, level: f64) {
        let (values, prices) = (self.data.values(), &self.data.prices[..]);
        let Buffers { errors, falls, hulls, .. } = &mut *self.buffers;
        let n_gaps = values.len() - 1;
        errors.resize(n_gaps + 1, 0.0);
        falls.resize(n_gaps + 1, 0.0);
        hulls.resize(n_gaps, 0.0);
        for ((error, g), &value) in errors.iter_mut().zip(self.profile.g()).zip(values) {
            *error = g - polynomial.value(value);
        }
        for ((sum, fall), &value) in falls.iter_mut().zip(self.profile.fall()).zip(values) {
            *sum = fall + polynomial.coefficients_about(value, 1.0)[1];
        }
        let (errors, falls, prices) = (&errors[..=n_gaps], &falls[..=n_gaps], &prices[..=n_gaps]);
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let is_smooth = self.data.basis().is_smooth();
        for (gap, hull) in hulls[..n_gaps].iter_mut().enumerate() {
            let (errors, costs) = (bezier(values, errors, falls, gap), costs(prices, level, gap));
            let excess = |point: usize| errors[point].abs() - costs[point];
            let inside = if is_smooth { larger(excess(1), excess(2)) } else { 0.0 };
            *hull = larger(larger(excess(0), excess(3)), inside);
        }
    }

    /// Where in a gap an atom of this sign gains most over its cost, and by how much.
    #[inline(always)]
    fn worst_in(&self, gap: usize, sign: f64, level: f64) -> (f64, f64) {
        let errors = bezier(self.data.values(), &self.buffers.errors, &self.buffers.falls, gap);
        let costs = costs(&self.data.prices, level, gap);
        let points: [f64; 4] = std::array::from_fn(|point| -sign * errors[point] - costs[point]);
        let mut worst = if points[0] >= points[3] { (0.0, points[0]) } else { (1.0, points[3]) };
        if self.data.basis().is_smooth() && points[1].max(points[2]) > worst.1.max(0.0) {
            for share in stationary_points(points).into_iter().filter(|s| (0.0..1.0).contains(s)) {
                if evaluate(points, share) > worst.1 {
                    worst = (share, evaluate(points, share));
                }
            }
        }
        worst
    }
}

/// Consecutive gaps that all have an excess, and the worst place among them.
#[derive(Default)]
struct Stretch {
    sign: f64,
    n_held: usize,
    next_gap: usize,
    excess: f64,
    gap: usize,
    share: f64,
}

#[inline(always)]
fn bezier(values: &[f64], heights: &[f64], falls: &[f64], gap: usize) -> [f64; 4] {
    let third = (values[gap + 1] - values[gap]) * (1.0 / 3.0);
    let (left, right) = (heights[gap], heights[gap + 1]);
    [left, left - third * falls[gap], right + third * falls[gap + 1], right]
}

/// The Bézier points of `level` times the price.
#[inline(always)]
fn costs(prices: &[f64], level: f64, gap: usize) -> [f64; 4] {
    let (left, right) = (level * prices[gap], level * prices[gap + 1]);
    let third = (right - left) * (1.0 / 3.0);
    [left, left + third, right - third, right]
}

fn evaluate([p0, p1, p2, p3]: [f64; 4], share: f64) -> f64 {
    let rest = 1.0 - share;
    rest * rest * (rest * p0 + 3.0 * share * p1) + share * share * (3.0 * rest * p2 + share * p3)
}

/// The roots of the derivative, in the form that does not cancel. Missing ones are not finite.
fn stationary_points([p0, p1, p2, p3]: [f64; 4]) -> [f64; 2] {
    let size = (p1 - p0).abs() + (p2 - p1).abs() + (p3 - p2).abs();
    let [d0, d1, d2] = [p1 - p0, p2 - p1, p3 - p2].map(|difference| difference / size);
    let (a, half_b) = (d0 - 2.0 * d1 + d2, d1 - d0);
    let q = -(half_b + (half_b * half_b - a * d0).sqrt().copysign(half_b));
    [q / a, d0 / q]
}
