//! Seeded problems.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use saturating_splines::gam::{Gam, Multinomial, Scaling};
use saturating_splines::{Table, Target};

pub(crate) fn rng(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Segments,
    Steps,
    Levels,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) form: Form,
    pub(crate) penalty: f64,
    pub(crate) x: Vec<f64>,
}

impl Column {
    pub(crate) fn new(index: usize, form: Form, x: Vec<f64>) -> Self {
        Self { name: format!("x{index}"), form, penalty: 1.0, x }
    }

    pub(crate) fn distinct(&self) -> Vec<f64> {
        let mut values = self.x.clone();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    /// The function of an atom at `knot`, on each row.
    pub(crate) fn atom(&self, knot: f64) -> impl Iterator<Item = f64> {
        // The intercept absorbs any constant, and this one keeps an extreme value from cancelling.
        let middle = self.distinct()[self.distinct().len() / 2];
        self.x.iter().map(move |&x| match self.form {
            Form::Segments => x.max(knot) - middle.max(knot),
            Form::Steps => f64::from(x >= knot),
            Form::Levels => f64::from(x == knot),
        })
    }

    /// Under range scaling.
    pub(crate) fn price(&self) -> f64 {
        let values = self.distinct();
        self.penalty
            * match self.form {
                Form::Segments => values[values.len() - 1] - values[0],
                Form::Steps => 1.0,
                Form::Levels => 2.0,
            }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) columns: Vec<Column>,
    /// Each class from 0 up has a row.
    pub(crate) classes: Vec<usize>,
    pub(crate) weights: Vec<f64>,
}

impl Case {
    /// Noisy classes that depend on the first three columns: a number, a category and a count.
    pub(crate) fn planted(seed: u64, n_rows: usize, n_columns: usize, n_classes: usize) -> Self {
        let mut rng = rng(seed);
        let mut column = |index: usize| {
            let draw = |_| match index {
                1 | 2 => f64::from(rng.random_range(0..4)),
                _ => rng.random::<f64>(),
            };
            let form = if index == 1 { Form::Levels } else { Form::Segments };
            Column::new(index, form, (0..n_rows).map(draw).collect())
        };
        let columns: Vec<Column> = (0..n_columns).map(&mut column).collect();
        let class = |row: usize| {
            let score = |class: usize| {
                let wave = |(index, column): (usize, &Column)| {
                    (column.x[row] * [5.0, 2.0, 1.0][index] + (class * (index + 2)) as f64).sin()
                };
                // Gumbel noise makes the choice a draw from the softmax.
                let noise = -(-rng.random::<f64>().ln()).ln();
                (class, 1.5 * columns.iter().take(3).enumerate().map(wave).sum::<f64>() + noise)
            };
            let best = (0..n_classes).map(score).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
            if row < n_classes { row } else { best }
        };
        Self { classes: (0..n_rows).map(class).collect(), columns, weights: vec![1.0; n_rows] }
    }

    pub(crate) fn n_classes(&self) -> usize {
        self.classes.iter().max().unwrap() + 1
    }

    pub(crate) fn table(&self) -> Table<'_> {
        self.columns.iter().fold(Table::new(), |table, Column { name, form, x, .. }| match form {
            Form::Levels => table.categorical(name, x.iter().map(f64::to_string)),
            _ => table.numeric(name, x),
        })
    }

    pub(crate) fn target(&self) -> Target<'_> {
        Target::labels(self.classes.iter().map(usize::to_string)).weights(&self.weights)
    }

    /// Gives any estimator the columns' degrees and penalties.
    pub(crate) fn configure<L>(&self, gam: Gam<L>) -> Gam<L> {
        self.columns.iter().fold(gam, |gam, column| {
            let gam = gam.penalty_of(&column.name, column.penalty);
            if column.form == Form::Steps { gam.degree_of(&column.name, 0) } else { gam }
        })
    }

    /// With range scaling, whose prices the audit knows.
    pub(crate) fn estimator(&self) -> Gam<Multinomial> {
        self.configure(Gam::multiclass().scaling(Scaling::Range))
    }
}
