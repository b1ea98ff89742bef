//! Which functions of a feature the solver may use.

use crate::measure::MAX_DEGREE;
use crate::{Error, Result};

/// How a spline of degree k continues outside its knots. The paper's index j is given with each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tails {
    /// Constant on both sides: the spline saturates (j = k − 1).
    #[default]
    Flat,
    /// Constant, and at the same level on both sides (j = k).
    Level,
    /// Straight lines (j = k − 2). The linear term is free, so the feature is never left out.
    Linear,
    /// Parabolas (j = k − 3), with free linear and quadratic terms.
    Quadratic,
    /// Polynomials of the spline's own degree, all free: an adaptive regression spline, also
    /// known as trend filtering.
    Free,
    /// Constant on the left and unconstrained on the right, with no free term.
    Hinge,
}

/// A hard constraint on a function's shape. Convexity holds over the range of the training data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// No constraint.
    #[default]
    Any,
    /// Never falls.
    Increasing,
    /// Never rises.
    Decreasing,
    /// The slope never falls.
    Convex,
    /// The slope never rises.
    Concave,
    /// Rises ever faster.
    IncreasingConvex,
    /// Rises ever slower.
    IncreasingConcave,
    /// Falls ever slower.
    DecreasingConvex,
    /// Falls ever faster.
    DecreasingConcave,
}

impl Shape {
    /// The sign of the slope, if it is constrained.
    pub(super) fn direction(self) -> Option<f64> {
        match self {
            Self::Increasing | Self::IncreasingConvex | Self::IncreasingConcave => Some(1.0),
            Self::Decreasing | Self::DecreasingConvex | Self::DecreasingConcave => Some(-1.0),
            Self::Any | Self::Convex | Self::Concave => None,
        }
    }

    /// The sign of the curvature, if it is constrained.
    pub(super) fn bend(self) -> Option<f64> {
        match self {
            Self::Convex | Self::IncreasingConvex | Self::DecreasingConvex => Some(1.0),
            Self::Concave | Self::IncreasingConcave | Self::DecreasingConcave => Some(-1.0),
            Self::Any | Self::Increasing | Self::Decreasing => None,
        }
    }
}

/// A family of splines. The default is the paper's: degree 1, flat tails, any shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Basis {
    /// 0 for steps, 1 for straight segments, 2 or 3 for smooth curves.
    pub degree: usize,
    /// The behaviour outside the knots.
    pub tails: Tails,
    /// Needs flat tails, and degree 1 or, if it is only a direction, degree 0.
    pub shape: Shape,
}

impl Default for Basis {
    fn default() -> Self {
        Self { degree: 1, tails: Tails::Flat, shape: Shape::Any }
    }
}

impl Basis {
    /// Checks that the three choices go together.
    ///
    /// # Errors
    /// [`Error::Unsupported`], naming the combination.
    pub fn validate(&self) -> Result<()> {
        let Self { degree, tails, shape } = *self;
        let shape_fits =
            tails == Tails::Flat && (degree == 1 || (degree == 0 && shape.bend().is_none()));
        let what = if degree > MAX_DEGREE {
            format!("degree {degree} (the highest is {MAX_DEGREE})")
        } else if self.free_powers() > degree {
            format!("degree {degree} with {tails:?} tails")
        } else if shape != Shape::Any && !shape_fits {
            format!("the shape {shape:?} at degree {degree} with {tails:?} tails")
        } else {
            return Ok(());
        };
        Err(Error::Unsupported { what })
    }

    /// How many of x, x² and x³ cost nothing.
    pub(super) fn free_powers(&self) -> usize {
        match self.tails {
            Tails::Flat | Tails::Level | Tails::Hinge => 0,
            Tails::Linear => 1,
            Tails::Quadratic => 2,
            Tails::Free => self.degree,
        }
    }

    /// The degree of the polynomial that the spline follows beyond its last knot.
    pub(super) fn tail_degree(&self) -> usize {
        if self.tails == Tails::Hinge { self.degree } else { self.free_powers() }
    }

    /// How many moments of the measure must vanish: the paper's j + 1.
    pub(super) fn order(&self) -> usize {
        match self.tails {
            Tails::Hinge => 0,
            Tails::Level => self.degree + 1,
            _ => self.degree - self.free_powers(),
        }
    }

    /// Whether optimal knots may lie between data values.
    pub(super) fn is_smooth(&self) -> bool {
        self.degree >= 2
    }

    /// Whether a vertex is one atom or a pair, on data values.
    pub(super) fn has_simple_vertices(&self) -> bool {
        !self.is_smooth() && self.order() <= 1
    }

    /// The sign that slopes must keep, where the signs of the weights do not see to it.
    pub(super) fn slope_sign(&self) -> Option<f64> {
        self.shape.direction().filter(|_| self.degree == 1 && self.shape.bend().is_none())
    }
}
