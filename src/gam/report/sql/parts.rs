//! The expression of each term and each pair.

use super::Sql;
use super::syntax::{Branch, case, difference, literal, spline, sum};
use crate::Result;
use crate::gam::{Axis, Effect, Facet, Pair, Term};

fn if_null(column: &str, value: Option<f64>) -> Branch {
    (format!("{column} IS NULL"), value.map_or_else(|| "NULL".to_owned(), literal))
}

impl Sql {
    pub(super) fn term(&self, term: &Term) -> Result<String> {
        let column = self.column(term.name())?;
        let mut branches = vec![if_null(&column, term.missing())];
        match term.effect() {
            Effect::Curve(curve) => {
                for &(at, _) in &curve.spikes {
                    branches.push((
                        format!("{} = 0", difference(&column, at)),
                        literal(curve.value(at)),
                    ));
                }
                if let Some(function) = &curve.spline {
                    return Ok(spline(branches, function, &column));
                }
            }
            Effect::Levels(levels) => {
                for level in levels.iter().filter(|level| level.effect != 0.0) {
                    let condition = format!("{column} = {}", self.text(&level.name)?);
                    branches.push((condition, literal(level.effect)));
                }
            }
        }
        Ok(case(&branches, &literal(0.0)))
    }

    pub(super) fn pair(&self, pair: &Pair) -> Result<String> {
        let side = |side: usize| self.side(pair.names()[side], &pair.axes()[side]);
        let sides = [side(0)?, side(1)?];
        let facets = pair.facets().iter().map(|facet| facet_of(facet, &sides));
        let addends: Vec<_> = [literal(pair.constant())].into_iter().chain(facets).collect();
        let strict = sides.iter().filter(|side| !side.allows_missing);
        let refusals: Vec<_> = strict.map(|side| if_null(&side.column, None)).collect();
        Ok(case(&refusals, &sum(&addends)))
    }

    fn side(&self, name: &str, axis: &Axis) -> Result<Side> {
        let column = self.column(name)?;
        let (mut branches, mut levels) = (Vec::new(), Vec::new());
        let (otherwise, allows_missing) = match axis {
            Axis::Numeric { range: (low, high), fill } => {
                branches.extend(fill.map(|fill| if_null(&column, Some(fill))));
                branches.push((format!("{} < 0", difference(&column, *low)), literal(*low)));
                branches.push((format!("{} > 0", difference(&column, *high)), literal(*high)));
                (format!("{column} * 1e0"), fill.is_some())
            }
            Axis::Categorical { levels: names, missing } => {
                for name in names {
                    levels.push(format!("{column} = {}", self.text(name)?));
                }
                levels.extend(missing.then(|| format!("{column} IS NULL")));
                branches.extend(levels.iter().cloned().zip((0..).map(|at| literal(f64::from(at)))));
                (literal(-1.0), *missing)
            }
        };
        let branches =
            branches.iter().map(|(condition, value)| format!(" WHEN {condition} THEN {value}"));
        let coordinate = format!("CASE{} ELSE {otherwise} END", branches.collect::<String>());
        Ok(Side { column, coordinate, levels, allows_missing })
    }
}

/// One feature of a pair.
struct Side {
    column: String,
    coordinate: String,
    /// The condition for each level's coordinate, which is far shorter than `coordinate`.
    levels: Vec<String>,
    allows_missing: bool,
}

impl Side {
    /// The condition that the coordinate is at least `from` and under `to`.
    fn within(&self, from: f64, to: f64) -> String {
        let first = from.ceil();
        match self.levels.get(first as usize) {
            Some(level) if from > -1.0 && first < to && to <= first + 1.0 => level.clone(),
            _ => {
                let [from, to] = [from, to].map(|end| literal(end.clamp(-f64::MAX, f64::MAX)));
                format!("{0} >= {from} AND {0} < {to}", self.coordinate)
            }
        }
    }
}

fn facet_of(facet: &Facet, sides: &[Side; 2]) -> String {
    match facet {
        Facet::Ridge { centres, slopes, spline: function } => {
            let [a, b] = [0, 1].map(|side| {
                let centred = difference(&sides[side].coordinate, centres[side]);
                format!("({centred}) * {}", literal(slopes[side]))
            });
            spline(Vec::new(), function, &format!("({a} + {b})"))
        }
        Facet::Strip { gate, from, to, spline: function } => {
            let inside = spline(Vec::new(), function, &sides[1 - gate].coordinate);
            case(&[(sides[*gate].within(*from, *to), inside)], &literal(0.0))
        }
        Facet::Cells(cells) => {
            let branch = |&(at, effect): &([u32; 2], f64)| {
                let [a, b] = [0, 1].map(|side| {
                    let at = f64::from(at[side]);
                    sides[side].within(at, at.next_up())
                });
                (format!("{a} AND {b}"), literal(effect))
            };
            case(&cells.iter().map(branch).collect::<Vec<_>>(), &literal(0.0))
        }
    }
}
