//! Knots that would improve a term that is already in the model: the best in each of its gaps.
//!
//! At the optimum over the held knots, g + λ·sign·price takes the values of one polynomial at all
//! of them. A new atom pays where g is more than λ prices away from that polynomial.

use super::pair::{Sites, allowed_sites, best_ramp, peak};
use super::peaks::{Curve, Point};
use super::{Atoms, exchange};
use crate::cgm::Shape;
use crate::cgm::corrective::Term;
use crate::cgm::data::Knot;

/// Knots closer than this share of their gap in the data gain next to nothing, and their weights
/// are mostly rounding error.
const CLOSEST: f64 = 1e-6;

/// Offers each violator, with the amount by which its λ exceeds `lambda`, for knots on data
/// values and at most one constraint.
#[inline(always)]
pub(super) fn on_values(
    sites: Sites,
    (knots, flat): (&[Knot], &[bool]),
    g: &[f64],
    lambda: f64,
    mut offer: impl FnMut(f64, Atoms),
) {
    let basis = sites.basis;
    let break_even = |knot: &Knot| match basis.order() {
        0 => 0.0,
        _ => g[knot.cut] + lambda * knot.sign * knot.price,
    };
    for gap in 0..=knots.len() {
        let (left, right) = (gap.checked_sub(1).map(|left| &knots[left]), knots.get(gap));
        let codes = left.map_or(0, |knot| knot.cut + 1)..right.map_or(g.len(), |knot| knot.cut);
        let is_held = [left.is_some(), right.is_some()];
        if basis.slope_sign().is_some() && (is_held != [true; 2] || flat[gap - 1]) {
            // No single knot can leave a flat.
            let codes = codes.start - usize::from(is_held[0])..codes.end + usize::from(is_held[1]);
            if codes.len() > 1 {
                let (excess, ramp) = best_ramp(sites, g, codes, lambda, is_held);
                offer(excess / (ramp[0].price + ramp[1].price), ramp);
            }
            continue;
        }
        // A line through both neighbours, since a stale Hessian leaves them unequal.
        let Some(near) = left.or(right) else { continue };
        let slope = left.zip(right).map_or(0.0, |(left, right)| {
            (break_even(right) - break_even(left)) / (right.position - left.position)
        });
        let (start, origin) = (break_even(near), near.position);
        let error = |g: f64, value: f64| start + slope * (value - origin) - g;
        let mut offer_best = |(code, excess): (usize, f64)| {
            if excess > 0.0 {
                let sign = error(g[code], sites.values[code]).signum();
                offer(excess / sites.prices[code], Atoms::from([sites.knot(code, sign)]));
            }
        };
        if basis.shape == Shape::Any || basis.slope_sign().is_some() {
            if !codes.is_empty() {
                offer_best(peak(sites, g, codes, |g, price, x| error(g, x).abs() - lambda * price));
            }
            continue;
        }
        for sign in [1.0, -1.0] {
            for allowed in allowed_sites(basis, sign, g.len()) {
                let codes = codes.start.max(allowed.start)..codes.end.min(allowed.end);
                if !codes.is_empty() {
                    offer_best(peak(sites, g, codes, |g, price, x| {
                        sign * error(g, x) - lambda * price
                    }));
                }
            }
        }
    }
}

/// The same for any term.
#[inline(always)]
pub(super) fn anywhere(
    term: &Term,
    curve: &mut Curve,
    lambda: f64,
    mut offer: impl FnMut(f64, Atoms),
) {
    let (knots, order) = (term.knot_list(), curve.order());
    let spread = (0..order).map(|index| index * (knots.len() - 1) / (order - 1).max(1));
    let mut points: Vec<_> = spread.map(|index| curve.point_at(knots[index])).collect();
    let polynomial = exchange::dual_polynomial(&mut points, order, lambda, curve.center());
    let gap_of = |knot: &Knot| knots.partition_point(|held| held.position < knot.position);
    let values = term.feature.data.values();
    let is_apart = |peak: &&Point| {
        let gap = gap_of(&peak.knot);
        knots[gap.saturating_sub(1)..knots.len().min(gap + 1)].iter().all(|held| {
            let cut = held.cut.max(peak.knot.cut).max(1);
            (held.position - peak.knot.position).abs() > CLOSEST * (values[cut] - values[cut - 1])
        })
    };
    let mut best: Vec<Option<(f64, Knot)>> = vec![None; knots.len() + 1];
    for peak in curve.peaks(&polynomial, lambda, knots).iter().filter(is_apart) {
        let (error, best) = (peak.relative_error(&polynomial), &mut best[gap_of(&peak.knot)]);
        *best = best.filter(|best| best.0 >= error).or(Some((error, peak.knot)));
    }
    for (gap, best) in best.into_iter().enumerate() {
        if let Some((error, knot)) = best {
            let is_inner = term.feature.data.basis().is_smooth() && 0 < gap && gap < knots.len();
            let merges = is_inner && curve.arches(knots[gap - 1], knots[gap], &polynomial);
            offer(error - lambda, Atoms { merges, ..Atoms::from([knot]) });
        }
    }
}
