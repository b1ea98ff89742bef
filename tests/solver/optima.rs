//! The optimal losses on the paper's data sets, which two other solvers agree on.

use std::path::PathBuf;

use approx::assert_abs_diff_eq;
use saturating_splines::cgm::{Basis, Scaling};

use crate::support::audit::solve_all;
use crate::support::case::{Case, Input, Kind};

/// The columns of the rows that `keep` accepts, given their number and their last cell.
fn read(name: &str, keep: impl Fn(usize, &str) -> bool) -> Vec<(String, Vec<f64>)> {
    let folder = std::env::var_os("SATURATING_SPLINES_DATA").expect("the data folder is set");
    let mut reader = csv::Reader::from_path(PathBuf::from(folder).join(name)).unwrap();
    let names = reader.headers().unwrap().iter().filter(|&name| name != "split");
    let mut columns: Vec<_> = names.map(|name| (name.to_owned(), Vec::new())).collect();
    for (row, record) in reader.records().map(Result::unwrap).enumerate() {
        if keep(row, &record[columns.len()]) {
            for ((_, values), cell) in columns.iter_mut().zip(&record) {
                let sex = ["M", "F", "I"].iter().position(|&sex| sex == cell);
                values.push(sex.map_or_else(|| cell.parse().unwrap(), |index| index as f64 + 1.0));
            }
        }
    }
    columns
}

fn optimum(mut columns: Vec<(String, Vec<f64>)>, target: &str, kind: Kind, tau: f64) -> f64 {
    let (_, y) = columns.remove(columns.iter().position(|(name, _)| name == target).unwrap());
    let inputs = columns.into_iter().map(|(_, x)| Input::new(x, Basis::default(), Scaling::Range));
    solve_all(&Case::new(kind, y, inputs.collect()), &[tau], 1e-10)[0].certificate.loss
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn abalone() {
    let columns = read("abalone.csv", |row, _| row < 3777);
    assert_abs_diff_eq!(
        optimum(columns, "Rings", Kind::Squared, 1700.0),
        8029.5961,
        epsilon = 1e-4
    );
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn spam() {
    let mut columns = read("spam.csv", |_, split| split == "train");
    let features = columns.iter_mut().filter(|(name, _)| name != "spam");
    features.flat_map(|(_, values)| values).for_each(|x| *x = (*x + 0.1).ln());
    assert_abs_diff_eq!(
        optimum(columns, "spam", Kind::Logistic, 1400.0),
        295.33927,
        epsilon = 1e-5
    );
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn als() {
    let columns = read("als.csv", |_, split| split == "train");
    assert_abs_diff_eq!(optimum(columns, "dFRS", Kind::Squared, 20.0), 124.56589, epsilon = 1e-5);
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn bone() {
    let columns = read("bone.csv", |_, _| true);
    assert_abs_diff_eq!(optimum(columns, "spnbmd", Kind::Squared, 3.0), 0.150277, epsilon = 1e-6);
}
