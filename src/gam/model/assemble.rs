//! From the solver's solution to a model in the table's terms.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Axis, Effect, Facet, Input, Model, Pair, Schema, Term};
use crate::cgm::{self, Certificate, Function, Solution};
use crate::gam::design::{Design, Part, Recipe};
use crate::gam::fit::Outcome;
use crate::gam::pairs::{Derived, Projection};
use crate::gam::profile::Profile;
use crate::loss::{Link, Loss};
use crate::parallel;
use crate::table::Values;
use crate::target::Observations;

impl Schema {
    pub(in crate::gam) fn new(design: &Design, loss: String, link: Link, null_loss: f64) -> Self {
        let input = |column: &crate::table::Column| Input {
            name: column.name.clone(),
            categorical: matches!(column.values, Values::Categorical(_)),
        };
        Self {
            loss,
            link,
            classes: design.observations.classes.clone(),
            offsets: design.table.offsets(),
            n_rows: design.observations.len(),
            null_loss,
            inputs: design.table.columns().iter().map(input).collect(),
        }
    }
}

/// What turns the solutions of one solver into models.
pub(in crate::gam) struct Assembler<'a> {
    pub(in crate::gam) schema: &'a Arc<Schema>,
    pub(in crate::gam) recipes: &'a [Recipe],
    /// The rows of the profiles.
    pub(in crate::gam) rows: &'a Observations,
    pub(in crate::gam) profile: &'a (dyn Fn(usize) -> Cow<'a, Profile> + Sync),
}

impl Model {
    pub(in crate::gam) fn from_outcome(
        design: &Design,
        loss: &dyn Loss,
        outcome: Outcome<Solution>,
    ) -> Self {
        let Outcome { recipes, solution, certificate, null_loss, tuning, adaptive } = outcome;
        let schema = &Arc::new(Schema::new(design, loss.name(), loss.link(), null_loss));
        let rows = &design.observations;
        let profile = &|column| Cow::Owned(Profile::new(design, column, rows));
        let assembler = Assembler { schema, recipes: &recipes, rows, profile };
        Self { tuning, adaptive, ..assembler.model(&solution, certificate) }
    }
}

impl Assembler<'_> {
    pub(in crate::gam) fn model(&self, solution: &Solution, certificate: Certificate) -> Model {
        let mut by_column: BTreeMap<usize, Vec<(&Part, &Function)>> = BTreeMap::new();
        let mut by_pair: BTreeMap<[usize; 2], Vec<(&Derived, &Function)>> = BTreeMap::new();
        for cgm::Term { feature, function, .. } in &solution.terms {
            let Recipe { column, part } = &self.recipes[*feature];
            match part {
                Part::Pair(derived) => {
                    by_pair.entry([*column, derived.other]).or_default().push((derived, function));
                }
                _ => by_column.entry(*column).or_default().push((part, function)),
            }
        }
        let terms = parallel::map(by_column, |(input, parts)| self.term(input, &parts));
        let pairs = parallel::map(by_pair, |(inputs, parts)| self.pair(inputs, &parts));
        let constants = terms.iter().map(|term| term.1).chain(pairs.iter().map(|pair| pair.1));
        Model {
            schema: self.schema.clone(),
            intercept: solution.intercept + constants.sum::<f64>(),
            terms: terms.into_iter().map(|term| term.0).collect(),
            pairs: pairs.into_iter().map(|pair| pair.0).collect(),
            certificate,
            tuning: None,
            adaptive: false,
            notes: BTreeMap::new(),
        }
    }

    /// The term of one column's features, and the constant that it hands to the intercept.
    fn term(&self, input: usize, parts: &[(&Part, &Function)]) -> (Term, f64) {
        let profile = (self.profile)(input);
        let (mut effect, mut missing, mut constant) = (profile.blank.clone(), 0.0, 0.0);
        for &(part, function) in parts {
            match (part, function, &mut effect) {
                (&Part::Numbers { fill }, Function::Spline(spline), Effect::Curve(curve)) => {
                    missing += if profile.has_missing { spline.value(fill) } else { 0.0 };
                    curve.spline = Some(spline.clone());
                }
                (Part::Missing, Function::Spline(step), _) => {
                    constant += step.value(0.0);
                    missing += step.value(1.0) - step.value(0.0);
                }
                (Part::Spikes(values), Function::Levels(effects), Effect::Curve(curve)) => {
                    let spike = |&(code, effect): &(u32, f64)| {
                        Some((values[code.checked_sub(1)? as usize], effect))
                    };
                    curve.spikes = effects.iter().filter_map(spike).collect();
                }
                (Part::Levels, Function::Levels(effects), Effect::Levels(levels)) => {
                    for &(code, effect) in effects {
                        *levels
                            .get_mut(profile.level(code))
                            .map_or(&mut missing, |l| &mut l.effect) = effect;
                    }
                }
                _ => unreachable!("a feature's function is of the feature's kind"),
            }
        }
        let importance = match &mut effect {
            Effect::Curve(curve) => {
                let mut values = vec![0.0; profile.values.len()];
                curve.spline.iter().for_each(|spline| spline.add_to(&profile.values, &mut values));
                if profile.has_missing || !curve.spikes.is_empty() {
                    for (value, &x) in values.iter_mut().zip(&profile.values) {
                        *value = if x.is_nan() { missing } else { curve.value(x) };
                    }
                }
                let (mean, deviation) = self.describe(values);
                // Without a spline, the values that are present stay at zero.
                let mean = if curve.spline.is_some() { mean } else { 0.0 };
                curve.spline.iter_mut().for_each(|spline| spline.shift(-mean));
                (missing, constant) = (missing - mean, constant + mean);
                deviation
            }
            Effect::Levels(levels) => {
                let present = levels.iter().map(|level| (level.effect, level.share));
                let absent = (1.0 - levels.iter().map(|level| level.share).sum::<f64>()).max(0.0);
                mean_and_deviation(present.chain([(missing, absent)])).1
            }
        };
        let name = self.schema.inputs[input].name.clone();
        let missing = profile.has_missing.then_some(missing);
        (Term { name, input, importance, missing, effect }, constant)
    }

    /// As [`term`](Self::term), for the derived features of one pair of columns.
    fn pair(&self, inputs: [usize; 2], parts: &[(&Derived, &Function)]) -> (Pair, f64) {
        let profiles = inputs.map(self.profile);
        let fills = parts[0].0.sides.map(|side| side.fill);
        let axes = [0, 1].map(|side| match (&profiles[side].blank, profiles[side].has_missing) {
            (Effect::Curve(curve), missing) => {
                Axis::Numeric { range: curve.range, fill: missing.then_some(fills[side]) }
            }
            (Effect::Levels(levels), missing) => Axis::Categorical {
                levels: levels.iter().map(|l| l.name.clone()).collect(),
                missing,
            },
        });
        // From the table's codes to positions among the levels that training saw.
        let coordinate = |side: usize, raw: f64| match axes[side] {
            Axis::Categorical { .. } => profiles[side].level(raw as u32) as f64,
            Axis::Numeric { .. } => {
                if raw.is_nan() {
                    fills[side]
                } else {
                    raw
                }
            }
        };
        let mut constant = 0.0;
        let facet =
            |&(derived, function): &(&Derived, &Function)| match (derived.projection, function) {
                (Projection::Ridge { centres, slopes }, Function::Spline(spline)) => {
                    Facet::Ridge { centres, slopes, spline: spline.clone() }
                }
                (Projection::Strip { gate, from, to, rest }, Function::Spline(spline)) => {
                    let (outside, mut spline) = (spline.value(rest), spline.clone());
                    spline.shift(-outside);
                    constant += outside;
                    let from = coordinate(gate, from);
                    let to = if axes[gate].is_categorical() { from + 1.0 } else { to };
                    Facet::Strip { gate, from, to, spline }
                }
                (Projection::Cells { width }, Function::Levels(effects)) => {
                    let at = |side: usize, code: u32| profiles[side].level(code) as u32;
                    let cell = |&(code, effect): &(u32, f64)| {
                        ([at(0, code / width), at(1, code % width)], effect)
                    };
                    let mut cells: Vec<_> = effects.iter().map(cell).collect();
                    cells.sort_by_key(|cell| cell.0);
                    Facet::Cells(cells)
                }
                _ => unreachable!("a feature's function is of the feature's kind"),
            };
        let facets = parts.iter().map(facet).collect();
        let names = inputs.map(|input| self.schema.inputs[input].name.clone());
        let pair =
            Pair { names, inputs, importance: 0.0, axes: axes.clone(), constant: 0.0, facets };
        let value =
            |row: usize| pair.at([0, 1].map(|side| coordinate(side, profiles[side].values[row])));
        let (mean, importance) = self.describe((0..self.rows.len()).map(value).collect());
        (Pair { importance, constant: -mean, ..pair }, constant + mean)
    }

    /// The weighted mean and standard deviation of one value per row.
    fn describe(&self, values: Vec<f64>) -> (f64, f64) {
        mean_and_deviation(values.iter().enumerate().map(|(row, &v)| (v, self.rows.weight(row))))
    }
}

/// Of (value, weight) pairs.
pub(super) fn mean_and_deviation(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let (total, sum) = pairs.clone().fold((0.0, 0.0), |(t, s), (v, w)| (t + w, s + v * w));
    let mean = sum / total;
    let squares: f64 = pairs.map(|(value, weight)| weight * (value - mean).powi(2)).sum();
    (mean, (squares / total).sqrt())
}
