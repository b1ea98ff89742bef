//! A model on columns with few distinct values, as one table of values per term.
//!
//! Looking a row up takes a third of the instructions of evaluating its polynomial.

use std::sync::Arc;

use super::{Layout, Powers};
use crate::cgm::data::Data;

/// Terms added in one pass over the predictions.
const GROUP: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Tabulated {
    columns: Vec<Arc<Data>>,
    /// The first `columns.len()` are in use.
    tables: Vec<Vec<f64>>,
}

impl Tabulated {
    /// Whether filling the tables and visiting every row beats visiting the rows off the anchors.
    pub(super) fn pays(layouts: &[&Layout]) -> bool {
        let (mut saved, mut spent) = (0, 0);
        for Layout { data, .. } in layouts {
            if data.codes_per_cell > 1 || data.n_codes() > 1 << 16 || data.basis().is_smooth() {
                return false;
            }
            saved +=
                2 * data.members(0..data.n_codes()).iter().map(|rows| rows.len()).sum::<usize>();
            spent += data.ranking.n_rows() + data.n_codes();
        }
        saved > spent
    }

    pub(super) fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub(super) fn load(&mut self, layouts: &[&Layout], polynomials: &[Powers]) {
        self.columns.clear();
        self.columns.extend(layouts.iter().map(|layout| layout.data.clone()));
        self.tables.resize_with(self.tables.len().max(layouts.len()), Vec::new);
        for (table, Layout { data, spans, .. }) in self.tables.iter_mut().zip(layouts) {
            table.clear();
            for span in spans {
                let [value, slope, ..] = polynomials[span.slot];
                let values = data.values()[span.codes.clone()].iter();
                table.extend(values.map(|x| value + slope * (x - span.origin)));
            }
            table[data.anchor] = 0.0;
        }
    }

    /// Adds the model to the rows from `start` on.
    pub(super) fn add_to(&self, start: usize, eta: &mut [f64]) {
        let n_rows = eta.len();
        let term = |index: usize| {
            (&self.columns[index].cells().of_row[start..][..n_rows], &self.tables[index][..])
        };
        let n_grouped = self.columns.len() / GROUP * GROUP;
        for first in (0..n_grouped).step_by(GROUP) {
            let [a, b, c, d] = [term(first), term(first + 1), term(first + 2), term(first + 3)];
            for (row, eta) in eta.iter_mut().enumerate() {
                let at = |(codes, table): (&[u16], &[f64])| table[usize::from(codes[row])];
                *eta += (at(a) + at(b)) + (at(c) + at(d));
            }
        }
        for (codes, table) in (n_grouped..self.columns.len()).map(term) {
            eta.iter_mut().zip(codes).for_each(|(eta, &code)| *eta += table[usize::from(code)]);
        }
    }
}
