//! Test scores on public data, with default settings and untransformed features.
//!
//! Each bound comes from the best additive peer on the same split, as listed in the benchmarks.

use std::path::PathBuf;

use saturating_splines::gam::Gam;
use saturating_splines::loss::{Logistic, Loss, Poisson, Squared};
use saturating_splines::{Table, Target};

use crate::common::rmse;

/// The training and then the test rows of a CSV file. Of two classes, the later becomes 1.
fn read(name: &str, target: &str) -> [(Table<'static>, Vec<f64>); 2] {
    let folder = std::env::var_os("SATURATING_SPLINES_DATA").expect("the folder of the data sets");
    let mut reader = csv::Reader::from_path(PathBuf::from(folder).join(name)).unwrap();
    let header = reader.headers().unwrap().clone();
    let records: Vec<_> = reader.records().map(Result::unwrap).collect();
    let number = |cell: &str| if cell.is_empty() { Some(f64::NAN) } else { cell.parse().ok() };
    ["train", "test"].map(|split| {
        let (mut table, mut y) = (Table::new(), Vec::new());
        let last = header.len() - 1;
        for (column, name) in header.iter().enumerate().take(last) {
            let cells = records.iter().filter(|row| &row[last] == split).map(|row| &row[column]);
            match (name, cells.clone().map(number).collect::<Option<Vec<f64>>>()) {
                (_, Some(numbers)) if name == target => y = numbers,
                (_, None) if name == target => {
                    let positive = cells.clone().max();
                    y = cells.map(|cell| f64::from(Some(cell) == positive)).collect();
                }
                ("exposure", Some(numbers)) => table = table.exposure(numbers),
                (_, Some(numbers)) => table = table.numeric_with_missing(name, numbers),
                (_, None) => {
                    let levels = cells.map(|cell| Some(cell).filter(|cell| !cell.is_empty()));
                    table = table.categorical_with_missing(name, levels);
                }
            }
        }
        (table, y)
    })
}

/// The test rows' η from a model of the training rows, and their targets.
fn predicted(gam: Gam, name: &str, target: &str) -> (Vec<f64>, Vec<f64>) {
    let [(train, y), (test, expected)] = read(name, target);
    let model = gam.fit(&train, Target::new(y)).unwrap();
    assert!(model.certificate().status.is_converged());
    (model.predict_link(&test).unwrap(), expected)
}

fn mean_loss(loss: impl Loss, (eta, y): &(Vec<f64>, Vec<f64>)) -> f64 {
    eta.iter().zip(y).map(|(&eta, &y)| loss.value(eta, y)).sum::<f64>() / y.len() as f64
}

fn test_rmse(gam: Gam, name: &str, target: &str) -> f64 {
    let (eta, y) = predicted(gam, name, target);
    rmse(&eta, &y)
}

fn test_deviance(gam: Gam, name: &str, target: &str) -> f64 {
    2.0 * mean_loss(Poisson, &predicted(gam, name, target))
}

#[track_caller]
fn assert_under(score: f64, bound: f64) {
    assert!(score < bound, "{score} against {bound}");
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn regression_is_level_with_the_best_additive_peer() {
    assert_under(test_rmse(Gam::new(Squared), "als.csv", "dFRS").powi(2), 0.262);
    assert_under(test_rmse(Gam::new(Squared), "abalone.csv", "Rings"), 1.01 * 2.082);
    assert_under(test_rmse(Gam::new(Squared), "california.csv", "median_house_value"), 55_168.0);
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn classification_is_level_with_the_best_additive_peer() {
    let spam = predicted(Gam::new(Logistic), "spam.csv", "spam");
    let wrong = spam.0.iter().zip(&spam.1).filter(|&(&eta, &y)| f64::from(eta > 0.0) != y).count();
    assert_under(wrong as f64 / spam.1.len() as f64, 0.05);
    assert_under(mean_loss(Logistic, &spam), 0.1514);
    let adult = predicted(Gam::new(Logistic), "adult.csv", "income");
    assert_under(mean_loss(Logistic, &adult), 1.01 * 0.2775);
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn counts_are_level_with_the_best_additive_peer() {
    assert_under(test_deviance(Gam::new(Poisson), "bike.csv", "cnt"), 1.01 * 32.28);
    assert_under(test_deviance(Gam::new(Poisson), "car.csv", "numclaims"), 1.01 * 0.37275);
}

#[test]
#[ignore = "needs the data sets: set SATURATING_SPLINES_DATA to their folder"]
fn interactions_close_most_of_the_gap_to_boosted_trees() {
    let (squared, poisson) = (Gam::new(Squared), Gam::new(Poisson));
    let (squared, poisson) = (squared.find_interactions(50), poisson.find_interactions(50));
    assert_under(test_rmse(squared.clone(), "abalone.csv", "Rings"), 2.06);
    assert_under(test_rmse(squared, "california.csv", "median_house_value"), 48_000.0);
    assert_under(test_deviance(poisson, "bike.csv", "cnt"), 6.58);
}
