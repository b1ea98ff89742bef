//! The smallest ball around a feature's gradients: min over c of max over t of ‖g(t) − c‖/price(t).
//!
//! Every centre c gives an upper bound. Every distribution α over the points gives a lower one,
//! √(Σ α‖g − ḡ‖² / Σ α·price²) with ḡ = Σ α·g, and weights α·(ḡ − g) that have zero mass and attain
//! it. Frank–Wolfe steps between pairs of points raise that bound on a small core of the points,
//! and the point farthest from ḡ joins the core until the two bounds meet.

use std::ops::Range;

use super::rows::normalize;
use crate::simd::{self, axpy};

const MAX_PASSES: usize = 200;
const MAX_EXCHANGES: usize = 200;

/// One point per code.
pub(super) struct Points<'a> {
    /// By class, and then by code.
    pub coordinates: Vec<&'a [f64]>,
    pub prices: &'a [f64],
    pub squares: &'a mut Vec<f64>,
}

impl Points<'_> {
    pub(super) fn at(&self, code: usize) -> Vec<f64> {
        self.coordinates.iter().map(|class| class[code]).collect()
    }

    /// The code that is the most prices away from `center(class, code)`, and how many.
    #[inline(always)]
    pub(super) fn farthest<F: Fn(usize) -> f64>(
        &mut self,
        codes: Range<usize>,
        center: impl Fn(usize) -> F,
    ) -> (usize, f64) {
        self.squares.clear();
        self.squares.resize(codes.len(), 0.0);
        let squares = &mut self.squares[..];
        for (class, coordinates) in self.coordinates.iter().enumerate() {
            let (center, coordinates) = (center(class), &coordinates[codes.clone()]);
            for (offset, (square, coordinate)) in squares.iter_mut().zip(coordinates).enumerate() {
                *square += (coordinate - center(offset)).powi(2);
            }
        }
        let prices = &self.prices[codes.clone()];
        squares.iter_mut().zip(prices).for_each(|(square, price)| *square /= price * price);
        let largest = simd::max_pairs(squares, squares, |square, _| square);
        let offset = squares.iter().position(|&square| square == largest).unwrap_or(0);
        (codes.start + offset, largest.sqrt())
    }
}

/// A point of the core.
struct Member {
    code: usize,
    point: Vec<f64>,
    squared_price: f64,
    share: f64,
}

/// Bounds on the radius.
pub(super) struct Ball {
    pub lower: f64,
    pub upper: f64,
    center: Vec<f64>,
    core: Vec<Member>,
}

impl Ball {
    /// Tightens the bounds from a first `center` until `is_enough(lower, upper)`.
    #[inline(always)]
    pub(super) fn around(
        points: &mut Points,
        center: Vec<f64>,
        is_enough: impl Fn(f64, f64) -> bool,
    ) -> Self {
        let mut ball = Self { lower: 0.0, upper: f64::INFINITY, center, core: Vec::new() };
        for _ in 0..MAX_PASSES {
            let (code, radius) = points.farthest(0..points.prices.len(), |class| {
                let center = ball.center[class];
                move |_| center
            });
            ball.upper = ball.upper.min(radius);
            if is_enough(ball.lower, ball.upper) || ball.upper <= ball.lower * (1.0 + 1e-14) {
                break;
            }
            if ball.core.iter().all(|member| member.code != code) {
                let (point, squared_price) = (points.at(code), points.prices[code].powi(2));
                let share = f64::from(ball.core.is_empty());
                ball.core.push(Member { code, point, squared_price, share });
            }
            ball.balance();
        }
        ball
    }

    /// Moves shares within the core until its points are far closer to one sphere than they were.
    fn balance(&mut self) {
        let (mut excesses, mut goal) = (vec![0.0; self.core.len()], None);
        for exchange in 0..=MAX_EXCHANGES {
            self.measure(&mut excesses);
            let by_excess = |a: &usize, b: &usize| excesses[*a].total_cmp(&excesses[*b]);
            let sharing = (0..self.core.len()).filter(|&member| self.core[member].share > 0.0);
            let (Some(to), Some(from)) =
                ((0..self.core.len()).max_by(by_excess), sharing.min_by(by_excess))
            else {
                return;
            };
            let slope = excesses[to] - excesses[from];
            if slope <= *goal.get_or_insert(0.05 * slope) || exchange == MAX_EXCHANGES {
                return;
            }
            let apart = squared_distance(&self.core[to].point, &self.core[from].point);
            let moved = (0.5 * slope / apart).min(self.core[from].share);
            self.core[to].share += moved;
            self.core[from].share -= moved;
        }
    }

    /// Sets the centre and the lower bound from the shares, and writes how far each member is
    /// outside that ball, in squares.
    fn measure(&mut self, excesses: &mut [f64]) {
        self.center.fill(0.0);
        self.core.iter().for_each(|member| axpy(member.share, &member.point, &mut self.center));
        let (mut variance, mut cost) = (0.0, 0.0);
        for (member, excess) in self.core.iter().zip(&mut *excesses) {
            *excess = squared_distance(&member.point, &self.center);
            variance += member.share * *excess;
            cost += member.share * member.squared_price;
        }
        for (member, excess) in self.core.iter().zip(excesses) {
            *excess -= variance / cost * member.squared_price;
        }
        self.lower = (variance / cost).sqrt();
    }

    /// The codes and directions of the weights that attain the lower bound.
    pub(super) fn vertex(self) -> Vec<(usize, Vec<f64>)> {
        let knot = |member: Member| (member.code, direction(&member.point, self.center.clone()));
        self.core.into_iter().filter(|member| member.share > 0.0).map(knot).collect()
    }
}

/// The unit vector from a `point` to a `center`: where a weight at that point lowers the loss.
pub(super) fn direction(point: &[f64], mut center: Vec<f64>) -> Vec<f64> {
    axpy(-1.0, point, &mut center);
    super::rows::center(&mut center);
    normalize(&mut center);
    center
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}
