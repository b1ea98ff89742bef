//! The curvature in each pair of coarse bins, for each pair of features.

use std::collections::HashMap;
use std::f64::consts::PI;

use crate::cgm::cells::Cells;
use crate::parallel;

/// Every look ahead reads all tables, and finer bins save no passes over the rows.
pub(super) const N_BINS: usize = 32;

pub(super) type Table = [[f64; N_BINS]; N_BINS];

/// A feature's cells in groups.
#[derive(Debug)]
pub(super) struct Bins {
    pub of_cell: Vec<u8>,
    of_row: Vec<u8>,
}

impl Bins {
    /// The bins are finest at the ends, where a skewed feature's functions vary most.
    pub(super) fn new(cells: &Cells) -> Self {
        let bin = |cell: usize| {
            if cells.len() <= N_BINS {
                return cell as u8;
            }
            let share = (cell as f64 + 0.5) / cells.len() as f64;
            ((1.0 - 2.0 * share).acos() / PI * N_BINS as f64) as u8
        };
        let of_cell: Vec<u8> = (0..cells.len()).map(bin).collect();
        let of_row = cells.of_row.iter().map(|&cell| of_cell[usize::from(cell)]).collect();
        Self { of_cell, of_row }
    }
}

/// Tables by pair of features, with the first one's bins as the rows.
#[derive(Debug, Default)]
pub(super) struct Tables(HashMap<(usize, usize), Box<Table>>);

impl Tables {
    pub(super) fn get(&self, first: usize, second: usize) -> &Table {
        &self.0[&(first, second)]
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.0.retain(|&(first, second), _| is_kept(first) && is_kept(second));
    }

    /// Counts the tables of one feature with the `others` that are still missing.
    pub(super) fn complete<'a>(
        &mut self,
        (own, own_bins): (usize, &Bins),
        others: impl Iterator<Item = (usize, &'a Bins)>,
        curvature: &[f64],
    ) {
        let missing =
            others.filter(|&(other, _)| other != own && !self.0.contains_key(&(own, other)));
        let tables =
            parallel::map(missing, |(other, bins)| (other, count(own_bins, bins, curvature)));
        for (other, table) in tables {
            let transposed = std::array::from_fn(|i| std::array::from_fn(|j| table[j][i]));
            self.0.insert((other, own), Box::new(transposed));
            self.0.insert((own, other), table);
        }
    }
}

fn count(first: &Bins, second: &Bins, curvature: &[f64]) -> Box<Table> {
    let mut table = Box::new([[0.0; N_BINS]; N_BINS]);
    for ((&a, &b), curvature) in first.of_row.iter().zip(&second.of_row).zip(curvature) {
        table[usize::from(a) % N_BINS][usize::from(b) % N_BINS] += curvature;
    }
    table
}
