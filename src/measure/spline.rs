//! A fitted function of one feature.

use super::{Atom, MAX_DEGREE, Measure, Piece};
use crate::simd;

/// A piecewise polynomial in the feature's own units, held piece by piece so that it is accurate
/// everywhere and its flat tails are exactly flat.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "Unchecked"))]
pub struct Spline {
    degree: usize,
    knots: Vec<f64>,
    pieces: Vec<Piece>,
}

impl Spline {
    /// Checks everything that evaluation relies on, and says what is wrong.
    pub(crate) fn new(
        degree: usize,
        knots: Vec<f64>,
        pieces: Vec<Piece>,
    ) -> Result<Self, &'static str> {
        if degree > MAX_DEGREE || pieces.iter().any(|piece| piece.degree() > degree) {
            return Err("a spline's degree must be at most 3, and no piece's higher");
        }
        if !(knots.iter().all(|knot| knot.is_finite()) && knots.is_sorted_by(|a, b| a < b)) {
            return Err("a spline's knots must be finite and strictly ascending");
        }
        if pieces.len() != knots.len() + 1 || !pieces.iter().all(Piece::is_finite) {
            return Err("a spline must have one more piece than knots, all finite");
        }
        if pieces.iter().any(|piece| piece.scale == 0.0 && piece.origin != 0.0) {
            return Err("a spline's piece with scale 0 must have origin 0");
        }
        Ok(Self { degree, knots, pieces })
    }

    /// 0 for steps, 1 for straight segments, 2 or 3 for smooth curves.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// Where the pieces meet, in ascending order.
    pub fn knots(&self) -> &[f64] {
        &self.knots
    }

    /// One more than there are knots. Piece i runs from knot i − 1 up to but excluding knot i.
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    /// The function at `x`.
    #[inline(always)]
    pub fn value(&self, x: f64) -> f64 {
        self.pieces[self.knots.partition_point(|&knot| knot <= x)].value(x)
    }

    /// The function at each knot.
    pub fn values(&self) -> Vec<f64> {
        self.knots.iter().map(|&knot| self.value(knot)).collect()
    }

    /// Adds the function at each of `xs` to the matching entry of `sums`.
    pub(crate) fn add_to(&self, xs: &[f64], sums: &mut [f64]) {
        debug_assert_eq!(xs.len(), sums.len());
        let ((groups, rest), (sum_groups, sum_rest)) = (xs.as_chunks(), sums.as_chunks_mut::<8>());
        simd::vectorized(
            #[inline(always)]
            || {
                for (xs, sums) in groups.iter().zip(sum_groups) {
                    let places = self.places(xs);
                    for lane in 0..8 {
                        sums[lane] += self.pieces[places[lane]].value(xs[lane]);
                    }
                }
            },
        );
        sum_rest.iter_mut().zip(rest).for_each(|(sum, &x)| *sum += self.value(x));
    }

    /// The piece of each of `xs`. Side by side, the binary searches hide each other's latency.
    #[inline(always)]
    fn places(&self, xs: &[f64; 8]) -> [usize; 8] {
        let (mut places, mut n_left) = ([0; 8], self.pieces.len());
        while n_left > 1 {
            let half = n_left / 2;
            for (place, &x) in places.iter_mut().zip(xs) {
                let is_above = self.knots[*place + half - 1] <= x;
                *place = std::hint::select_unpredictable(is_above, *place + half, *place);
            }
            n_left -= half;
        }
        places
    }

    /// Adds a constant to the function.
    pub(crate) fn shift(&mut self, constant: f64) {
        for piece in &mut self.pieces {
            piece.coefficients[0] += constant;
        }
    }

    /// The jumps of the highest derivative. They generate the spline up to a polynomial.
    pub fn measure(&self) -> Measure {
        let sides = self.pieces.array_windows();
        let atoms = self.knots.iter().zip(sides).map(|(&knot, [left, right])| Atom {
            knot,
            weight: right.top_derivative(self.degree) - left.top_derivative(self.degree),
        });
        Measure::from_atoms(atoms.collect())
    }
}

#[cfg(feature = "serde")]
#[derive(serde::Deserialize)]
struct Unchecked {
    degree: usize,
    knots: Vec<f64>,
    pieces: Vec<Piece>,
}

#[cfg(feature = "serde")]
impl TryFrom<Unchecked> for Spline {
    type Error = &'static str;

    fn try_from(parts: Unchecked) -> Result<Self, Self::Error> {
        Self::new(parts.degree, parts.knots, parts.pieces)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ramp_pieces() -> Vec<Piece> {
        let rise = Piece { origin: 1.0, scale: 0.5, coefficients: [0.0, 4.0, 0.0, 0.0] };
        vec![Piece::constant(0.0), rise, Piece::constant(4.0)]
    }

    #[test]
    fn a_spline_agrees_with_its_measure_and_stays_flat_far_outside() {
        let mut ramp = Spline::new(1, vec![1.0, 3.0], ramp_pieces()).unwrap();
        assert_eq!(ramp.measure(), Measure::new([(1.0, 2.0), (3.0, -2.0)]).unwrap());
        ramp.shift(1.0);
        let mut sums = [0.0; 4];
        ramp.add_to(&[f64::MIN, 2.0, 1e15, f64::MAX], &mut sums);
        assert_eq!(sums, [1.0, 3.0, 5.0, 5.0]);
        assert_eq!(ramp.values(), [1.0, 5.0]);
    }

    #[test]
    fn a_batch_finds_the_same_pieces_as_single_values() {
        let xs: Vec<f64> = (-3..40).map(|step| 0.5 * f64::from(step)).collect();
        for n_knots in 0..18 {
            let pieces = (0..=n_knots).map(|place| Piece::constant(place.into())).collect();
            let steps = Spline::new(0, (0..n_knots).map(f64::from).collect(), pieces).unwrap();
            let mut sums = vec![0.0; xs.len()];
            steps.add_to(&xs, &mut sums);
            assert_eq!(sums, xs.iter().map(|&x| steps.value(x)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn malformed_parts_are_refused() {
        assert!(Spline::new(1, vec![3.0, 1.0], ramp_pieces()).unwrap_err().contains("ascending"));
        assert!(Spline::new(1, vec![1.0], ramp_pieces()).unwrap_err().contains("one more piece"));
        assert!(Spline::new(0, vec![1.0, 3.0], ramp_pieces()).unwrap_err().contains("degree"));
    }
}
