//! One polynomial piece, in coordinates of its own.

pub(crate) const MAX_DEGREE: usize = 3;

pub(crate) fn factorial(n: usize) -> f64 {
    (1..=n).map(|factor| factor as f64).product()
}

/// A polynomial in u = (x − `origin`) · `scale`.
///
/// Between two knots u runs from 0 to 1, so the coefficients are as large as the values that they
/// produce, whatever the units of x. A constant piece has `origin` and `scale` 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Piece {
    /// Where u is 0.
    pub origin: f64,
    /// The change in u per unit of x.
    pub scale: f64,
    /// The coefficients of 1, u, u² and u³.
    pub coefficients: [f64; 4],
}

impl Piece {
    pub(crate) fn constant(value: f64) -> Self {
        Self { origin: 0.0, scale: 0.0, coefficients: [value, 0.0, 0.0, 0.0] }
    }

    /// The highest power with a coefficient that is not zero.
    pub fn degree(&self) -> usize {
        self.coefficients.iter().rposition(|&coefficient| coefficient != 0.0).unwrap_or(0)
    }

    /// The polynomial at `x`.
    #[inline(always)]
    pub fn value(&self, x: f64) -> f64 {
        // An infinite u would turn the zero coefficients into NaN.
        let u = ((x - self.origin) * self.scale).clamp(f64::MIN, f64::MAX);
        let [c0, c1, c2, c3] = self.coefficients;
        c0 + u * (c1 + u * (c2 + u * c3))
    }

    /// The coefficients of the same polynomial in v = (x − `origin`) / `width`.
    #[inline(always)]
    pub(crate) fn coefficients_about(&self, origin: f64, width: f64) -> [f64; 4] {
        let (u, stretch) = ((origin - self.origin) * self.scale, width * self.scale);
        let [c0, c1, c2, c3] = self.coefficients;
        [
            c0 + u * (c1 + u * (c2 + u * c3)),
            (c1 + u * (2.0 * c2 + 3.0 * u * c3)) * stretch,
            (c2 + 3.0 * u * c3) * stretch * stretch,
            c3 * stretch * stretch * stretch,
        ]
    }

    /// The derivative of order `degree`, which is constant if the piece has no higher power.
    pub(crate) fn top_derivative(&self, degree: usize) -> f64 {
        (1..=degree).fold(self.coefficients[degree], |value, k| value * self.scale * k as f64)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.coefficients.iter().chain([&self.origin, &self.scale]).all(|x| x.is_finite())
    }
}
