//! What two features add together, beyond their own terms.

use super::Value;
use super::term::refusal;
use crate::Result;
use crate::measure::Spline;
use crate::table::Column;

/// What a pair of features adds to η: a constant plus the sum of its [`Facet`]s.
///
/// It is centred, and flat outside the training range of each feature.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pair {
    pub(super) names: [String; 2],
    /// The positions among the model's inputs.
    pub(super) inputs: [usize; 2],
    pub(super) importance: f64,
    pub(super) axes: [Axis; 2],
    pub(super) constant: f64,
    pub(super) facets: Vec<Facet>,
}

/// How one feature of a [`Pair`] becomes a number, its *coordinate*.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Axis {
    /// The coordinate is the value, clamped to `range`.
    Numeric {
        /// The lowest and the highest training value.
        range: (f64, f64),
        /// The coordinate of a missing value. `None` if training had none.
        fill: Option<f64>,
    },
    /// The coordinate is the position in `levels`, or −1 for an unseen level.
    Categorical {
        /// Every level that training saw, in the order of their bytes.
        levels: Vec<String>,
        /// Whether training had a missing value. Its coordinate is the number of levels.
        missing: bool,
    },
}

/// One function of a [`Pair`]'s two coordinates, a and b.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Facet {
    /// A spline along one direction of the plane (§9 of the paper).
    Ridge {
        /// Subtracted from a and b.
        centres: [f64; 2],
        /// What the two differences are multiplied by before they are added.
        slopes: [f64; 2],
        /// The function of that sum.
        spline: Spline,
    },
    /// A spline of one coordinate where the other lies in an interval, and zero elsewhere.
    Strip {
        /// Which coordinate must lie in the interval: 0 for a, 1 for b.
        gate: usize,
        /// The lowest coordinate in the interval.
        from: f64,
        /// The lowest coordinate above the interval.
        to: f64,
        /// The function of the other coordinate.
        spline: Spline,
    },
    /// The effects of some pairs of levels, by ascending (a, b). Other pairs add zero.
    Cells(Vec<([u32; 2], f64)>),
}

impl Facet {
    /// The facet at these coordinates.
    #[inline]
    pub fn value(&self, at: [f64; 2]) -> f64 {
        match self {
            Self::Ridge { centres, slopes, spline } => spline.value(project(at, centres, slopes)),
            Self::Strip { gate, from, to, spline } if (*from..*to).contains(&at[*gate]) => {
                spline.value(at[1 - gate])
            }
            Self::Strip { .. } => 0.0,
            Self::Cells(cells) => {
                let found = cells.get(cells.partition_point(|cell| cell.0.map(f64::from) < at));
                found.filter(|cell| cell.0.map(f64::from) == at).map_or(0.0, |cell| cell.1)
            }
        }
    }

    /// The number of knots or cells.
    pub fn size(&self) -> usize {
        match self {
            Self::Ridge { spline, .. } | Self::Strip { spline, .. } => spline.knots().len(),
            Self::Cells(cells) => cells.len(),
        }
    }
}

#[inline]
pub(in crate::gam) fn project(at: [f64; 2], centres: &[f64; 2], slopes: &[f64; 2]) -> f64 {
    (at[0] - centres[0]) * slopes[0] + (at[1] - centres[1]) * slopes[1]
}

impl Axis {
    #[inline]
    fn coordinate(&self, value: Value) -> Option<f64> {
        match (self, value) {
            (Self::Numeric { range, .. }, Value::Number(x)) => {
                x.is_finite().then(|| x.clamp(range.0, range.1))
            }
            (Self::Numeric { fill, .. }, Value::Missing) => *fill,
            (Self::Categorical { levels, .. }, Value::Level(name)) => {
                let position = levels.binary_search_by(|level| level.as_str().cmp(name));
                Some(position.map_or(-1.0, |position| position as f64))
            }
            (Self::Categorical { levels, missing }, Value::Missing) => {
                missing.then_some(levels.len() as f64)
            }
            _ => None,
        }
    }

    pub(super) fn is_categorical(&self) -> bool {
        matches!(self, Self::Categorical { .. })
    }
}

impl Pair {
    /// The two names, joined by a colon.
    pub fn name(&self) -> String {
        self.names.join(":")
    }

    /// The names of the two features, in the order of their columns.
    pub fn names(&self) -> [&str; 2] {
        self.names.each_ref().map(String::as_str)
    }

    /// The weighted standard deviation of the pair over the training rows, on the link scale.
    pub fn importance(&self) -> f64 {
        self.importance
    }

    /// How each feature becomes a coordinate.
    pub fn axes(&self) -> &[Axis; 2] {
        &self.axes
    }

    /// The constant that centres the pair.
    pub fn constant(&self) -> f64 {
        self.constant
    }

    /// The functions that are added to the constant.
    pub fn facets(&self) -> &[Facet] {
        &self.facets
    }

    /// The number of knots and cells.
    pub fn size(&self) -> usize {
        self.facets.iter().map(Facet::size).sum()
    }

    /// What the pair adds to η at these values.
    ///
    /// # Errors
    /// As for [`Term::value`](super::Term::value).
    pub fn value<'v>(&self, a: impl Into<Value<'v>>, b: impl Into<Value<'v>>) -> Result<f64> {
        self.value_in_row([a.into(), b.into()], 0)
    }

    pub(super) fn value_in_row(&self, values: [Value; 2], row: usize) -> Result<f64> {
        Ok(self.at([self.coordinate(0, values[0], row)?, self.coordinate(1, values[1], row)?]))
    }

    #[inline]
    pub(super) fn at(&self, at: [f64; 2]) -> f64 {
        self.facets.iter().fold(self.constant, |sum, facet| sum + facet.value(at))
    }

    #[inline]
    fn coordinate(&self, side: usize, value: Value, row: usize) -> Result<f64> {
        let axis = &self.axes[side];
        axis.coordinate(value)
            .ok_or_else(|| refusal(&self.names[side], axis.is_categorical(), value, row))
    }

    /// Adds the pair to the `sums` of the rows from `start` on.
    pub(super) fn add_to(
        &self,
        columns: [&Column; 2],
        start: usize,
        sums: &mut [f64],
    ) -> Result<()> {
        for (row, sum) in (start..).zip(sums) {
            *sum += self.value_in_row(columns.map(|column| Value::of(column, row)), row)?;
        }
        Ok(())
    }
}
