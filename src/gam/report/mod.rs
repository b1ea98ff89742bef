//! Models for people and for other systems: summaries, plots and SQL.

#[cfg(feature = "plot")]
mod plots;
mod sql;
mod summary;

pub use sql::{Dialect, Sql};

use super::Term;

/// The terms from the most important to the least.
fn ranked(terms: &[Term]) -> Vec<&Term> {
    let mut ranked: Vec<_> = terms.iter().collect();
    ranked.sort_by(|a, b| b.importance().total_cmp(&a.importance()));
    ranked
}
