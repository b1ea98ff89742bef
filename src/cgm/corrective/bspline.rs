//! The function of the feature that one coordinate stands for.

use crate::cgm::data::{Data, Family, Knot};
use crate::cgm::design::Powers;
use crate::measure::{Piece, factorial};

/// An integrated B-spline, less its Taylor polynomial at the anchor as far as that is free.
///
/// *Interval* 0 lies below its first knot, and the last interval above its last knot.
pub(super) struct Element {
    /// The first code of each interval from 1 on.
    cuts: [usize; 5],
    n_knots: usize,
    pieces: [Piece; 6],
    taylor: Piece,
}

impl Element {
    /// The element on `order + 1` consecutive knots.
    pub(super) fn new(data: &Data, knots: &[Knot]) -> Self {
        let (basis, order) = (data.basis(), knots.len() - 1);
        let mut element = Self::zero(knots.len());
        element.cuts.iter_mut().zip(knots).for_each(|(cut, knot)| *cut = knot.cut);
        let tail = Piece { origin: knots[order].position, scale: 1.0, coefficients: [0.0; 4] };
        element.pieces[order + 1] = tail;
        if data.family == Family::Levels {
            (element.n_knots, element.cuts[1]) = (2, knots[0].cut + 1);
            element.pieces[1] = Piece::constant(1.0);
        } else if order == 0 {
            element.pieces[1].coefficients[basis.degree] = 1.0 / factorial(basis.degree);
        } else {
            (0..order).for_each(|gap| element.pieces[gap + 1] = bspline_piece(knots, gap));
            (order..=basis.degree).for_each(|_| element.integrate(knots));
        }
        let anchor = data.value(data.anchor);
        let at_anchor = element.pieces[element.interval(data.anchor)];
        element.taylor = if at_anchor.degree() <= basis.free_powers() {
            // The same bits, so that the element is exactly zero around the anchor.
            at_anchor
        } else {
            let mut coefficients = at_anchor.coefficients_about(anchor, 1.0);
            coefficients[basis.free_powers() + 1..].fill(0.0);
            Piece { origin: anchor, scale: 1.0, coefficients }
        };
        element
    }

    /// (x − anchor)^`power`.
    pub(super) fn free(data: &Data, power: usize) -> Self {
        let mut element = Self::zero(0);
        element.pieces[0] =
            Piece { origin: data.value(data.anchor), scale: 1.0, coefficients: [0.0; 4] };
        element.pieces[0].coefficients[power] = 1.0;
        element
    }

    fn zero(n_knots: usize) -> Self {
        Self { cuts: [0; 5], n_knots, pieces: [Piece::default(); 6], taylor: Piece::default() }
    }

    fn integrate(&mut self, knots: &[Knot]) {
        let mut start = 0.0;
        for (gap, piece) in self.pieces[1..=knots.len()].iter_mut().enumerate() {
            let width = knots.get(gap + 1).map_or(1.0, |next| next.position - knots[gap].position);
            let [c0, c1, c2, _] = piece.coefficients;
            piece.coefficients = [start, c0 * width, c1 * width / 2.0, c2 * width / 3.0];
            start = piece.coefficients.iter().sum();
        }
    }

    pub(super) fn cuts(&self) -> &[usize] {
        &self.cuts[..self.n_knots]
    }

    pub(super) fn interval(&self, code: usize) -> usize {
        self.cuts().iter().filter(|&&cut| cut <= code).count()
    }

    /// The polynomial on an interval, in (x − `origin`) / `width`.
    #[inline(always)]
    pub(super) fn polynomial(&self, interval: usize, origin: f64, width: f64) -> Powers {
        let own = self.pieces[interval.min(self.n_knots)].coefficients_about(origin, width);
        let taylor = self.taylor.coefficients_about(origin, width);
        [own[0] - taylor[0], own[1] - taylor[1], own[2] - taylor[2], own[3] - taylor[3]]
    }

    /// The value below the first knot and above the last, where it is constant.
    #[inline(always)]
    pub(super) fn tails(&self) -> [Option<f64>; 2] {
        let constant = |interval| match self.polynomial(interval, self.taylor.origin, 1.0) {
            [value, 0.0, 0.0, 0.0] => Some(value),
            _ => None,
        };
        [constant(0), constant(self.n_knots)]
    }
}

/// The B-spline on `knots` in one gap between them, by the recurrence of Cox and de Boor.
fn bspline_piece(knots: &[Knot], gap: usize) -> Piece {
    let (origin, order) = (knots[gap].position, knots.len() - 1);
    let width = knots[gap + 1].position - origin;
    let mut splines = [[0.0; 4]; 4];
    splines[gap][0] = 1.0;
    for lower_order in 1..order {
        for first in 0..order - lower_order {
            let at = |offset: usize| knots[first + offset].position;
            let ramp = |zero: f64, one: f64| [(origin - zero) / (one - zero), width / (one - zero)];
            let rising = times(splines[first], ramp(at(0), at(lower_order)));
            let falling = times(splines[first + 1], ramp(at(lower_order + 1), at(1)));
            splines[first] = std::array::from_fn(|power| rising[power] + falling[power]);
        }
    }
    Piece { origin, scale: 1.0 / width, coefficients: splines[0] }
}

fn times([c0, c1, c2, c3]: Powers, [constant, slope]: [f64; 2]) -> Powers {
    let next = |own: f64, lower: f64| own * constant + lower * slope;
    [c0 * constant, next(c1, c0), next(c2, c1), next(c3, c2)]
}
