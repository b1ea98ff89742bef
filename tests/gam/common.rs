//! Seeded data, and comparisons.

use std::fmt::Debug;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use saturating_splines::{Result, Table};

pub(crate) struct Random(Xoshiro256PlusPlus);

impl Random {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub(crate) fn uniform(&mut self, n: usize) -> Vec<f64> {
        (0..n).map(|_| self.0.random()).collect()
    }

    /// `signal` of each row, plus normal noise.
    pub(crate) fn noisy(&mut self, n: usize, sd: f64, signal: impl Fn(usize) -> f64) -> Vec<f64> {
        (0..n).map(|row| signal(row) + sd * self.0.sample::<f64, _>(StandardNormal)).collect()
    }
}

/// `n` evenly spaced values from 0 to 1.
pub(crate) fn line(n: usize) -> Vec<f64> {
    (0..n).map(|i| i as f64 / (n - 1) as f64).collect()
}

pub(crate) fn map(values: &[f64], f: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().map(|&value| f(value)).collect()
}

/// Rows with a column of every kind, of which only `noise` does not matter.
#[derive(Clone)]
pub(crate) struct Mixed {
    pub(crate) dose: Vec<f64>,
    /// Missing in about a tenth of the rows.
    pub(crate) age: Vec<f64>,
    pub(crate) noise: Vec<f64>,
    pub(crate) site: Vec<Option<&'static str>>,
    pub(crate) signal: Vec<f64>,
    pub(crate) y: Vec<f64>,
}

impl Mixed {
    pub(crate) fn new(n: usize, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let (dose, noise) = (random.uniform(n), random.uniform(n));
        let age = map(&random.uniform(n), |u| if u < 0.1 { f64::NAN } else { 80.0 * u });
        let sites = [Some("east"), Some("north"), Some("south"), Some("west"), None];
        let site: Vec<_> = random.uniform(n).iter().map(|u| sites[(5.0 * u) as usize]).collect();
        let signal = |row: usize| {
            let of_age = if age[row].is_nan() { 3.0 } else { age[row].min(50.0) / 25.0 };
            let of_site = site[row].map_or(-1.0, |site| 2.0 * f64::from(site == "north"));
            4.0 * dose[row].clamp(0.2, 0.7) + of_age + of_site
        };
        let (y, signal) = (random.noisy(n, 0.2, signal), (0..n).map(signal).collect());
        Self { dose, age, noise, site, signal, y }
    }

    pub(crate) fn table(&self) -> Table<'_> {
        Table::new()
            .numeric("dose", &self.dose)
            .numeric_with_missing("age", &self.age)
            .numeric("noise", &self.noise)
            .categorical_with_missing("site", self.site.iter().copied())
    }

    pub(crate) fn rows(&self, rows: &[usize]) -> Self {
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect();
        Self {
            dose: pick(&self.dose),
            age: pick(&self.age),
            noise: pick(&self.noise),
            site: rows.iter().map(|&row| self.site[row]).collect(),
            signal: pick(&self.signal),
            y: pick(&self.y),
        }
    }
}

pub(crate) fn rmse(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len() as f64).sqrt()
}

#[track_caller]
pub(crate) fn assert_close(a: &[f64], b: &[f64], tolerance: f64) {
    let distance = rmse(a, b);
    assert!(distance <= tolerance, "root mean square difference {distance:e}");
}

/// Asserts an error whose message has all these words.
#[track_caller]
pub(crate) fn assert_refused(result: Result<impl Debug>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
