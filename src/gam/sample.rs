//! Rows that a solver trains on, and rows that score it.

use super::design::{Data, Design, Part, Recipe};
use crate::cgm::{Feature, Function};
use crate::target::Observations;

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
