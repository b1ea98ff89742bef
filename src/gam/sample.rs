//! Rows that a solver trains on, and rows that score it.

use super::design::{Data, Design, Part, Recipe};
use crate::Result;
use crate::cgm::{Feature, Function};
use crate::target::Observations;

/// A share of the budget below this is priced as this, which keeps prices within a range of 1000.
const SMALLEST_SHARE: f64 = 1e-6;

/// The features of one solver, with how to read each on other rows.
#[derive(Clone, Default)]
pub(super) struct Features {
    pub(super) recipes: Vec<Recipe>,
    pub(super) features: Vec<Feature>,
}

impl FromIterator<(Recipe, Feature)> for Features {
    fn from_iter<I: IntoIterator<Item = (Recipe, Feature)>>(pairs: I) -> Self {
        let (recipes, features) = pairs.into_iter().unzip();
        Self { recipes, features }
    }
}

impl Features {
    pub(super) fn has_pairs(&self) -> bool {
        self.recipes.iter().any(|recipe| matches!(recipe.part, Part::Pair(_)))
    }

    pub(super) fn has_spikes(&self) -> bool {
        self.recipes.iter().any(|recipe| matches!(recipe.part, Part::Spikes(_)))
    }

    pub(super) fn extended(&self, more: Vec<(Recipe, Feature)>) -> Self {
        self.recipes.iter().cloned().zip(self.features.iter().cloned()).chain(more).collect()
    }
    /// The features of the adaptive refit, from the (feature, budget) of each one in use.
    pub(super) fn adapted(&self, budgets: &[(usize, f64)]) -> Result<Self> {
        let adapt = |(&(index, _), factor): (&(usize, f64), f64)| {
            Ok((self.recipes[index].clone(), self.features[index].clone().with_penalty(factor)?))
        };
        budgets.iter().zip(factors(budgets)).map(adapt).collect()
    }
}

/// What the same fit would spend at the prices of the adaptive refit.
pub(super) fn adapted_budget(budgets: &[(usize, f64)]) -> f64 {
    budgets.iter().zip(factors(budgets)).map(|(used, factor)| used.1 * factor).sum()
}

/// One over the square root of each feature's share of the budget.
fn factors(budgets: &[(usize, f64)]) -> impl Iterator<Item = f64> {
    let total: f64 = budgets.iter().map(|used| used.1).sum();
    // A free term is in use without spending anything.
    let share = move |budget: f64| if total > 0.0 { budget / total } else { 1.0 };
    budgets.iter().map(move |used| share(used.1).max(SMALLEST_SHARE).sqrt().recip())
}

/// Evaluates a solver's functions on any rows. It reads each feature when that is first needed.
pub(super) struct Reader<'a> {
    design: &'a Design<'a>,
    recipes: &'a [Recipe],
    pub(super) rows: &'a Observations,
    data: Vec<Option<Data<'a>>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(design: &'a Design, recipes: &'a [Recipe], rows: &'a Observations) -> Self {
        Self { design, recipes, rows, data: recipes.iter().map(|_| None).collect() }
    }

    /// Adds a function of one feature to each row's sum.
    pub(super) fn add(&mut self, feature: usize, function: &Function, sums: &mut [f64]) {
        let read = || self.design.read(&self.recipes[feature], self.rows);
        self.data[feature].get_or_insert_with(read).add(function, sums);
    }

    /// How many of the table's columns these features come from.
    pub(super) fn count_columns(&self, features: impl Iterator<Item = usize>) -> usize {
        let mut columns: Vec<usize> =
            features.flat_map(|index| self.recipes[index].columns()).collect();
        columns.sort_unstable();
        columns.dedup();
        columns.len()
    }
}
