//! The derived features of one pair of columns.

use std::f64::consts::PI;

use crate::cgm::{Basis, Column, Feature};
use crate::gam::design::{Data, Design, Part, Recipe, fill_value};
use crate::gam::model::project;
use crate::gam::settings::in_column;
use crate::target::Observations;
use crate::{Result, limits, parallel, robust};

/// Half a turn is cut into this many equal angles. The two axes are the main effects already.
const ANGLES: usize = 8;
/// Two features that both have more distinct values than this get ridges, and others strips.
const FEW_VALUES: usize = 32;
/// A numeric feature is cut at its quantiles into at most this many parts.
const STRIPS: usize = 4;
/// The most common levels of a categorical feature, up to this many, each get a strip.
const LEVEL_STRIPS: usize = 32;
/// The interquartile range of normal noise, in standard deviations.
const QUARTILES_PER_DEVIATION: f64 = 1.349;

/// How one derived feature is read from two columns.
#[derive(Clone, Debug)]
pub(in crate::gam) struct Derived {
    /// The second column. The recipe has the first.
    pub(in crate::gam) other: usize,
    pub(in crate::gam) sides: [Side; 2],
    pub(in crate::gam) projection: Projection,
}

/// How a numeric column becomes a coordinate. That of a categorical column is its code.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::gam) struct Side {
    range: (f64, f64),
    pub(in crate::gam) fill: f64,
}

/// The feature as a function of the two coordinates. See [`Facet`](crate::gam::Facet).
#[derive(Clone, Copy, Debug)]
pub(in crate::gam) enum Projection {
    Ridge {
        centres: [f64; 2],
        slopes: [f64; 2],
    },
    /// Rows outside the strip share the value `rest`, and so one constant.
    Strip {
        gate: usize,
        from: f64,
        to: f64,
        rest: f64,
    },
    /// The level a · `width` + b.
    Cells {
        width: u32,
    },
}

impl Projection {
    fn apply(&self, coordinates: [&[f64]; 2]) -> Data<'static> {
        let rows = coordinates[0].iter().zip(coordinates[1]).map(|(&a, &b)| [a, b]);
        match *self {
            Self::Ridge { centres, slopes } => {
                Data::Numbers(rows.map(|at| project(at, &centres, &slopes)).collect())
            }
            Self::Strip { gate, from, to, rest } => {
                let gated =
                    |at: [f64; 2]| if (from..to).contains(&at[gate]) { at[1 - gate] } else { rest };
                Data::Numbers(rows.map(gated).collect())
            }
            Self::Cells { width } => {
                Data::Codes(rows.map(|[a, b]| a as u32 * width + b as u32).collect())
            }
        }
    }
}

impl Side {
    fn coordinates(&self, data: Data) -> Vec<f64> {
        let coordinate =
            |&x: &f64| if x.is_nan() { self.fill } else { x.clamp(self.range.0, self.range.1) };
        match data {
            Data::Numbers(values) => values.iter().map(coordinate).collect(),
            Data::Codes(codes) => codes.into_iter().map(f64::from).collect(),
        }
    }
}

impl Derived {
    pub(in crate::gam) fn read(&self, first: Data, second: Data) -> Data<'static> {
        self.projection
            .apply([&self.sides[0].coordinates(first), &self.sides[1].coordinates(second)])
    }
}

/// One column of a pair, on the training rows.
struct Marginal {
    side: Side,
    coordinates: Vec<f64>,
    /// The distinct coordinates in ascending order, each with its share of the weight.
    shares: Vec<(f64, f64)>,
    /// For a categorical column, the number of the table's codes.
    n_codes: Option<usize>,
}

impl Marginal {
    fn new(design: &Design, column: usize, rows: &Observations) -> Result<Self> {
        let data = design.raw(column, rows);
        let mut side = Side::default();
        if let Data::Numbers(values) = &data {
            side.fill = fill_value(values, rows);
            let widen = |(low, high): (f64, f64), &x: &f64| (low.min(x), high.max(x));
            side.range = values.iter().fold((side.fill, side.fill), widen);
        }
        let coordinates = side.coordinates(data);
        let sorted = Column::new(&coordinates)?;
        let total: f64 = (0..rows.len()).map(|row| rows.weight(row)).sum();
        let share = |(code, &value): (usize, &f64)| {
            let weights = sorted.rows(code..code + 1).iter().map(|&row| rows.weight(row as usize));
            (value, weights.sum::<f64>() / total)
        };
        let shares = sorted.values().iter().enumerate().map(share).collect();
        let n_codes = design.column(column).categories().ok().map(|c| c.levels.len() + 1);
        Ok(Self { side, coordinates, shares, n_codes })
    }

    /// The least coordinate with more than this share of the weight at or below it.
    fn quantile(&self, share: f64) -> f64 {
        let mut passed = 0.0;
        let reached = self.shares.iter().find(|entry| {
            passed += entry.1;
            passed > share
        });
        reached.map_or(self.side.range.1, |entry| entry.0)
    }

    /// A standard deviation that one extreme value cannot inflate.
    fn scale(&self) -> f64 {
        let quartiles = self.quantile(0.75) - self.quantile(0.25);
        if quartiles > 0.0 {
            return quartiles / QUARTILES_PER_DEVIATION;
        }
        robust::spread(self.shares.iter().copied())
    }

    /// The intervals of this coordinate in which the other gets a spline of its own.
    fn strips(&self) -> Vec<(f64, f64)> {
        if self.n_codes.is_some() {
            let mut common = self.shares.clone();
            common.sort_by(|a, b| b.1.total_cmp(&a.1));
            return common.iter().take(LEVEL_STRIPS).map(|&(code, _)| (code, code + 1.0)).collect();
        }

        let mut edges: Vec<f64> = if self.shares.len() <= STRIPS {
            self.shares.iter().map(|entry| entry.0).collect()
        } else {
            (0..STRIPS).map(|strip| self.quantile(strip as f64 / STRIPS as f64)).collect()
        };
        edges.dedup();
        // A strip runs from a cut to the nearer end, so that neighbouring values share their splines.
        let strip = |cut: usize| match 2 * cut <= edges.len() {
            true => (edges[0], edges[cut]),
            false => (edges[cut], f64::MAX),
        };
        (1..edges.len()).map(strip).collect()
    }
}

fn projections(marginals: &[Marginal; 2], rows: &Observations) -> Vec<Projection> {
    let are_continuous = marginals.iter().all(|marginal| marginal.shares.len() > FEW_VALUES);
    match marginals.each_ref().map(|marginal| marginal.n_codes) {
        [Some(_), Some(width)] => {
            vec![Projection::Cells { width: width as u32 }]
        }
        [None, None] if are_continuous => ridges(marginals),
        _ => [0, 1].into_iter().flat_map(|gate| strips(marginals, gate, rows)).collect(),
    }
}

fn ridges(marginals: &[Marginal; 2]) -> Vec<Projection> {
    let centres = marginals.each_ref().map(|marginal| marginal.side.fill);
    let scales = marginals.each_ref().map(Marginal::scale);
    let ridge = |step: usize| {
        let (sin, cos) = (PI * step as f64 / ANGLES as f64).sin_cos();
        Projection::Ridge { centres, slopes: [cos / scales[0], sin / scales[1]] }
    };
    (1..ANGLES).filter(|step| 2 * step != ANGLES).map(ridge).collect()
}

fn strips(marginals: &[Marginal; 2], gate: usize, rows: &Observations) -> Vec<Projection> {
    if marginals[1 - gate].n_codes.is_some() {
        return Vec::new();
    }
    let (gates, values) = (&marginals[gate].coordinates, &marginals[1 - gate].coordinates);
    let strip = |(from, to): (f64, f64)| {
        let inside = (0..rows.len()).filter(|&row| (from..to).contains(&gates[row]));
        let rest = robust::weighted_median(inside.map(|row| (values[row], rows.weight(row))))?;
        Some(Projection::Strip { gate, from, to, rest })
    };
    marginals[gate].strips().into_iter().filter_map(strip).collect()
}

/// The derived features of each pair, learnt from `rows` alone.
pub(in crate::gam) fn encode(
    design: &Design,
    pairs: impl IntoIterator<Item = [usize; 2]>,
    rows: &Observations,
) -> Result<Vec<(Recipe, Feature)>> {
    let encoded = parallel::try_map(pairs, |pair| {
        let label = || pair.map(|column| design.column(column).label()).join(" with ");
        encode_pair(design, pair, rows).map_err(|error| in_column(error, &label()))
    })?;
    Ok(encoded.into_iter().flatten().collect())
}

fn encode_pair(
    design: &Design,
    [column, other]: [usize; 2],
    rows: &Observations,
) -> Result<Vec<(Recipe, Feature)>> {
    let marginals = [Marginal::new(design, column, rows)?, Marginal::new(design, other, rows)?];
    if marginals.iter().any(|marginal| marginal.shares.len() < 2) {
        return Ok(Vec::new());
    }
    let cells =
        marginals.iter().fold(1, |cells: usize, m| cells.saturating_mul(m.n_codes.unwrap_or(0)));
    limits::check("the number of pairs of levels", cells, u32::MAX as usize)?;
    let sides = marginals.each_ref().map(|marginal| marginal.side);
    let penalty = design.columns[column].penalty.max(design.columns[other].penalty);
    let encode = |projection: Projection| {
        let feature = match projection.apply([&marginals[0].coordinates, &marginals[1].coordinates])
        {
            Data::Codes(codes) => Feature::levels(&codes)?,
            Data::Numbers(values) => {
                let (scaling, weights) = (design.scaling, rows.weights.as_deref());
                Feature::spline(Column::new(&values)?, Basis::default(), scaling, weights)?
            }
        };
        let part = Part::Pair(Box::new(Derived { other, sides, projection }));
        Ok((Recipe { column, part }, feature.with_penalty(penalty)?))
    };
    projections(&marginals, rows).into_iter().map(encode).collect()
}
