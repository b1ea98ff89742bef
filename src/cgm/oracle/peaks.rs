//! Where g strays furthest from a polynomial, between data values too.
//!
//! From degree 2 on, g is a cubic at most in each gap and has a continuous slope, so its values
//! and slopes at the data determine it. Over a block of gaps it stays close to the cubic that its
//! ends determine. A cubic lies within the hull of its Bézier points, which rules out nearly all
//! blocks without finding a root.

use std::ops::Range;

use super::scan::Profile;
use crate::cgm::data::{Data, Knot};
use crate::measure::Piece;

const GAPS_PER_BLOCK: usize = 16;
/// By degree k: how far (x − t)₊^k / k! can be from the cubic through its values and slopes at
/// t = 0 and t = 1. At degree 1 the slopes are not used.
const HERMITE_ERROR: [f64; 4] = [1.0, 0.25, 1.0 / 32.0, 1.0 / 192.0];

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
    blocks: Vec<Block>,
    /// For each block, the excess at its start and a bound on the excess in it.
    excesses: Vec<[f64; 2]>,
    peaks: Vec<Point>,
}

#[derive(Debug)]
struct Block {
    ends: [f64; 2],
    /// The Bézier points of the cubic through its ends, and how far g can be from that.
    points: [f64; 4],
    deviation: f64,
    first_price: f64,
    least_price: f64,
}

/// The profile of one feature as a function of the knot's position.
pub(super) struct Curve<'a> {
    data: &'a Data,
    values: &'a [f64],
    profile: &'a Profile,
    buffers: &'a mut Buffers,
}

impl<'a> Curve<'a> {
    #[inline(always)]
    pub(super) fn new(data: &'a Data, profile: &'a Profile, buffers: &'a mut Buffers) -> Self {
        let curve = Self { data, values: data.values(), profile, buffers };
        let (degree, tails) = (data.basis().degree, profile.tails());
        curve.buffers.blocks.clear();
        for block in 0..(curve.values.len() - 1).div_ceil(GAPS_PER_BLOCK) {
            let Range { start, end } = curve.gaps(block);
            let ends = [curve.values[start], curve.values[end]];
            let size: f64 = tails[start..=end].array_windows().map(|[a, b]| (a - b).abs()).sum();
            let least = data.prices[start..=end].iter().map(|price| price.to_bits()).min();
            let block = Block {
                ends,
                points: curve.bezier(start, end),
                deviation: HERMITE_ERROR[degree]
                    * size
                    * (0..degree).map(|_| ends[1] - ends[0]).product::<f64>(),
                first_price: data.prices[start],
                least_price: f64::from_bits(least.unwrap_or_default()),
            };
            curve.buffers.blocks.push(block);
        }
        curve
    }

    #[inline(always)]
    fn gaps(&self, block: usize) -> Range<usize> {
        block * GAPS_PER_BLOCK..((block + 1) * GAPS_PER_BLOCK).min(self.values.len() - 1)
    }

    /// The Bézier points of the cubic that has g's values and slopes at two codes.
    #[inline(always)]
    fn bezier(&self, start: usize, end: usize) -> [f64; 4] {
        let (g, falls) = (self.profile.g(), self.profile.fall());
        if !self.data.basis().is_smooth() {
            return line(g[start], g[end]);
        }
        let third = (self.values[end] - self.values[start]) * (1.0 / 3.0);
        [g[start], g[start] - third * falls[start], g[end] + third * falls[end], g[end]]
    }

    pub(super) fn order(&self) -> usize {
        self.data.basis().order()
    }

    pub(super) fn center(&self) -> f64 {
        self.values[self.values.len() / 2]
    }

    /// `count` distinct points from end to end, if there are that many.
    pub(super) fn spread_points(&self, count: usize) -> Option<Vec<Point>> {
        let n_gaps = self.values.len() - 1;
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
        if knot.position == self.values[knot.cut] {
            return Point { knot, g: self.profile.g()[knot.cut] };
        }
        let [low, high] = [self.values[knot.cut - 1], self.values[knot.cut]];
        let g = evaluate(self.bezier(knot.cut - 1, knot.cut), (knot.position - low) / (high - low));
        Point { knot, g }
    }

    /// The point that is `share` of the way across a gap.
    fn point_in(&self, gap: usize, share: f64) -> Point {
        let [low, high] = [self.values[gap], self.values[gap + 1]];
        let position = if share >= 1.0 { high } else { (low + share * (high - low)).min(high) };
        self.point_at(self.data.knot_below(gap + usize::from(position > low), position, 1.0))
    }

    /// The peaks of the excess of |g − `polynomial`| over `level` prices, with the sign that an atom
    /// there should have. The highest is always among them. The `held` knots separate peaks.
    #[inline(always)]
    pub(super) fn peaks(&mut self, polynomial: &Piece, level: f64, held: &[Knot]) -> &[Point] {
        let Buffers { blocks, excesses, .. } = &mut *self.buffers;
        excesses.resize(blocks.len(), [0.0; 2]);
        for (excesses, block) in excesses.iter_mut().zip(&*blocks) {
            let [a, b, c, d] = less_polynomial(block.points, polynomial, block.ends).map(f64::abs);
            let largest = a.max(b).max(c.max(d)) + block.deviation;
            *excesses = [a - level * block.first_price, largest - level * block.least_price];
        }
        let (mut peaks, excesses) =
            (std::mem::take(&mut self.buffers.peaks), &self.buffers.excesses);
        peaks.clear();
        let mut stretch = Stretch::default();
        // A block on the way up to a higher point holds no peak that matters.
        let at_start = |block: usize| excesses.get(block).map_or(0.0, |[start, _]| start.max(0.0));
        let blocks = (0..excesses.len()).filter(|&block| {
            let bound = excesses[block][1];
            bound > 0.0 && bound >= at_start(block.wrapping_sub(1)).max(at_start(block + 2))
        });
        for gap in blocks.flat_map(|block| self.gaps(block)) {
            let ends = [self.values[gap], self.values[gap + 1]];
            let errors = less_polynomial(self.bezier(gap, gap + 1), polynomial, ends);
            let costs = line(level * self.data.prices[gap], level * self.data.prices[gap + 1]);
            for sign in [1.0, -1.0] {
                let excesses = std::array::from_fn(|point| -sign * errors[point] - costs[point]);
                if let Some((share, excess)) = highest(excesses, self.data.basis().is_smooth()) {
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

    /// Whether |g − `polynomial`| arches over the whole gap between two knots of one sign, as it
    /// does when they stand in for a single knot between them.
    pub(super) fn arches(&self, left: Knot, right: Knot, polynomial: &Piece) -> bool {
        let error = |knot| self.point_at(knot).relative_error(polynomial);
        let (start, end) = (error(left), error(right));
        left.sign == right.sign
            && [0.1, 0.5, 0.9].into_iter().all(|share| {
                let position = left.position + share * (right.position - left.position);
                error(self.data.knot_at(position, left.sign)) > start + share * (end - start)
            })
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

/// The Bézier points of a line.
#[inline(always)]
fn line(left: f64, right: f64) -> [f64; 4] {
    let third = (right - left) * (1.0 / 3.0);
    [left, left + third, right - third, right]
}

/// Bézier `points` less those of a polynomial between the same `ends`.
#[inline(always)]
fn less_polynomial(points: [f64; 4], polynomial: &Piece, [low, high]: [f64; 2]) -> [f64; 4] {
    let third = (high - low) * (1.0 / 3.0);
    let [left, left_rise, ..] = polynomial.coefficients_about(low, third);
    let [right, right_rise, ..] = polynomial.coefficients_about(high, third);
    let own = [left, left + left_rise, right - right_rise, right];
    std::array::from_fn(|point| points[point] - own[point])
}

/// Where a cubic is highest, and its value there, if that is positive.
#[inline(always)]
fn highest(points: [f64; 4], may_be_inside: bool) -> Option<(f64, f64)> {
    let mut best = if points[0] >= points[3] { (0.0, points[0]) } else { (1.0, points[3]) };
    if may_be_inside && points[1].max(points[2]) > best.1.max(0.0) {
        for share in
            stationary_points(points).into_iter().filter(|share| (0.0..1.0).contains(share))
        {
            if evaluate(points, share) > best.1 {
                best = (share, evaluate(points, share));
            }
        }
    }
    (best.1 > 0.0).then_some(best)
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
