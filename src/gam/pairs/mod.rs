//! Pairwise interactions. Each pair of columns offers the solver a fixed set of derived features,
//! which compete with the main effects for one budget.

mod features;
mod search;

use std::collections::BTreeSet;

pub(super) use features::{Derived, Projection, encode};
pub(super) use search::search;

use super::Shape;
use super::settings::ColumnSettings;
use crate::{Error, Result, Table};

/// Which pairs of features may interact.
#[derive(Clone, Debug, Default)]
pub(super) struct Interactions {
    pub(super) named: Vec<[String; 2]>,
    /// The most pairs that a search may add.
    pub(super) searched: usize,
}

impl Interactions {
    /// The columns of the named pairs, each pair once and ascending.
    pub(super) fn resolve(
        &self,
        table: &Table,
        columns: &[ColumnSettings],
    ) -> Result<BTreeSet<[usize; 2]>> {
        let find = |name: &String| {
            let index = (table.names().position(|column| column == name))
                .ok_or_else(|| Error::UnknownColumn { column: name.clone() })?;
            if !may_interact(table, columns, index) {
                let what = format!("an interaction with `{name}`, whose shape is constrained,");
                return Err(Error::Unsupported { what });
            }
            Ok(index)
        };
        let resolve = |[a, b]: &[String; 2]| {
            if a == b {
                let what = format!("an interaction of `{a}` with itself");
                return Err(Error::Unsupported { what });
            }
            let (a, b) = (find(a)?, find(b)?);
            Ok([a.min(b), a.max(b)])
        };
        self.named.iter().map(resolve).collect()
    }
}

/// A pair could undo the shape that one of its features is held to.
fn may_interact(table: &Table, columns: &[ColumnSettings], index: usize) -> bool {
    columns[index].basis.shape == Shape::Any || table.columns()[index].categories().is_ok()
}
