//! Tuning, tables, weights and predictions.

use std::assert_matches;
use std::ops::ControlFlow;
use std::time::Duration;

use approx::{assert_abs_diff_eq, assert_relative_eq};
use saturating_splines::gam::{Gam, MulticlassModel, Scaling, Shape, Tails, Value};
use saturating_splines::{Choice, Error, Status, Table, Target, Validation};

use crate::audit::loss;
use crate::case::Case;

#[test]
fn tuning_finds_the_real_features_and_predicts_new_rows() {
    let (train, test) = (Case::planted(0, 600, 12, 4), Case::planted(1, 2000, 12, 4));
    let sparse = Validation::default().choose(Choice::OneStandardError);
    let plain = Gam::multiclass().fit(&train.table(), train.target()).unwrap();
    let refitted = Gam::multiclass().adaptive(true).validation(sparse);
    let refitted = refitted.fit(&train.table(), train.target()).unwrap();
    assert!(!plain.is_adaptive() && refitted.is_adaptive());
    assert_eq!(refitted.selected(), ["x0", "x1", "x2"]);
    for model in [plain, refitted] {
        assert_eq!(model.certificate().status, Status::Converged);
        let (held_out, fresh) =
            (model.tuning().unwrap().best().score, loss(&test, &model) / 2000.0);
        assert_relative_eq!(held_out, fresh, max_relative = 0.15);
        assert!(fresh < 0.65 * model.null_loss() / 600.0, "{fresh}");
        let (real, noise): (Vec<_>, Vec<_>) =
            model.importances().into_iter().partition(|term| ["x0", "x1", "x2"].contains(&term.0));
        assert!(noise.iter().all(|noise| real.iter().all(|real| real.1 > 3.0 * noise.1)));
    }
}

#[test]
fn the_refit_runs_by_default_where_most_columns_are_left_out() {
    let case = Case::planted(6, 150, 300, 3);
    let [default, plain] = [Gam::multiclass(), Gam::multiclass().adaptive(false)]
        .map(|gam| gam.fit(&case.table(), case.target()).unwrap());
    assert!(default.is_adaptive() && !plain.is_adaptive());
    assert!(default.tuning().unwrap().best().score < plain.tuning().unwrap().best().score);
}

#[test]
fn tuning_prices_by_range_unless_a_column_has_a_long_tail() {
    let mut x: Vec<f64> = (0..90).map(|row| f64::from(row).powf(1.5)).collect();
    let labels = || Target::labels((0..90).map(plant));
    for (last, expected) in [(900.0, Scaling::Range), (9000.0, Scaling::Quantile)] {
        x[89] = last;
        let default = Gam::multiclass().fit(&x, labels()).unwrap();
        for scaling in [Scaling::Range, Scaling::Quantile] {
            let chosen = Gam::multiclass().scaling(scaling).fit(&x, labels()).unwrap();
            assert_eq!(default == chosen, scaling == expected);
        }
    }
}

#[test]
fn an_automatic_path_starts_constant_and_takes_the_real_features_first() {
    let case = Case::planted(2, 300, 8, 3);
    let path = Gam::multiclass().path(&case.table(), case.target()).unwrap();
    assert_eq!(path.model(0).n_knots(), 0);
    assert!(path.certificates().iter().all(|point| point.status.is_converged()));
    assert!(path.certificates().is_sorted_by(|a, b| a.loss > b.loss));
    let mut first: Vec<String> =
        path.entry_order().into_iter().take(3).map(|entry| entry.name).collect();
    first.sort();
    assert_eq!(first, ["x0", "x1", "x2"]);
}

pub(crate) fn plant(row: usize) -> &'static str {
    match row {
        _ if row.is_multiple_of(10) || row % 8 == 1 => "moss",
        ..45 => "fern",
        _ => "birch",
    }
}

/// Rows with a missing number, a missing level and text labels.
pub(crate) fn garden() -> (Table<'static>, Target<'static>) {
    let height = (0..90).map(|row| if row % 10 == 0 { f64::NAN } else { f64::from(row) });
    let soil = (0..90).map(|row| [Some("clay"), Some("sand"), None, Some("peat")][row % 4]);
    let table = Table::new()
        .numeric_with_missing("height", height.collect::<Vec<_>>())
        .categorical_with_missing("soil", soil);
    (table, Target::labels((0..90).map(plant)))
}

fn garden_model() -> MulticlassModel {
    let (table, target) = garden();
    Gam::multiclass().tau(40.0).fit(&table, target).unwrap()
}

#[test]
fn every_way_of_predicting_agrees() {
    let (table, model) = (garden().0, garden_model());
    assert_eq!(model.classes(), ["birch", "fern", "moss"]);
    let (eta, probabilities) =
        (model.predict_link(&table).unwrap(), model.predict(&table).unwrap());
    let (parts, labels) =
        (model.contributions(&table).unwrap(), model.predict_class(&table).unwrap());
    for row in 0..90 {
        assert_abs_diff_eq!(eta.row(row).sum(), 0.0, epsilon = 1e-12);
        let odds = eta.row(row).map(f64::exp);
        assert_relative_eq!(
            probabilities.row(row).into_owned().as_slice(),
            (&odds / odds.sum()).as_slice(),
            epsilon = 1e-14
        );
        assert_eq!(labels[row], model.classes()[odds.transpose().imax()]);
        for (class, parts) in parts.iter().enumerate() {
            assert_eq!(parts.row(row).iter().sum::<f64>(), eta[(row, class)]);
        }
    }
    let mut single = [0.0; 3];
    model.predict_row(&[Value::Missing, Value::Missing], &mut single).unwrap();
    assert_eq!(single, probabilities.row(10).transpose().as_slice());
    assert_eq!([labels[10], labels[11], labels[83]], ["moss", "fern", "birch"]);
    let short = model.predict_row(&[Value::Missing, Value::Missing], &mut [0.0; 2]);
    assert_matches!(short, Err(Error::LengthMismatch { expected: 3, found: 2, .. }));
}

#[test]
fn columns_go_by_name_unseen_levels_add_nothing_and_tails_are_flat() {
    let model = garden_model();
    let table =
        Table::new().categorical("soil", ["chalk"; 2]).numeric("height", vec![89.0, f64::MAX]);
    let probabilities = model.predict(&table).unwrap();
    assert_eq!(probabilities.row(0), probabilities.row(1));
    assert!(model.contributions(&table).unwrap().iter().all(|parts| parts.row(0)[2] == 0.0));
    assert_eq!(model.unseen_levels(&table).unwrap()[0].level, "chalk");
    let empty = Table::new().categorical("soil", [""; 0]).numeric("height", vec![]);
    assert_eq!(model.predict(&empty).unwrap().shape(), (0, 3));
    let lacking = model.predict(&Table::new().numeric("height", vec![1.0]));
    assert_matches!(lacking, Err(Error::UnknownColumn { column }) if column == "soil");
}

#[test]
fn whole_weights_equal_repeated_rows() {
    let mut weighted = Case::planted(3, 120, 4, 3);
    weighted.weights = (0..120).map(|row| f64::from((row + 1) % 4)).collect();
    let rows: Vec<usize> = (0..120).flat_map(|row| [row].repeat((row + 1) % 4)).collect();
    let mut repeated = weighted.clone();
    for column in &mut repeated.columns {
        column.x = rows.iter().map(|&row| column.x[row]).collect();
    }
    repeated.classes = rows.iter().map(|&row| weighted.classes[row]).collect();
    repeated.weights = vec![1.0; rows.len()];
    let [a, b] = [&weighted, &repeated].map(|case| {
        let gam = Gam::multiclass().tau(30.0).tolerance(1e-10);
        gam.fit(&case.table(), case.target()).unwrap().predict(&repeated.table()).unwrap()
    });
    assert_abs_diff_eq!(a.as_slice(), b.as_slice(), epsilon = 1e-6);
}

#[test]
fn renaming_the_classes_only_reorders_the_columns() {
    let case = Case::planted(4, 150, 4, 5);
    let reversed =
        Case { classes: case.classes.iter().map(|class| 4 - class).collect(), ..case.clone() };
    let [a, b] = [&case, &reversed].map(|case| {
        let gam = Gam::multiclass().tau(50.0).tolerance(1e-10);
        gam.fit(&case.table(), case.target()).unwrap().predict(&case.table()).unwrap()
    });
    let reversed = b.select_columns(&[4, 3, 2, 1, 0]);
    assert_abs_diff_eq!(a.as_slice(), reversed.as_slice(), epsilon = 1e-6);
}

#[test]
fn what_has_no_multiclass_form_is_refused_by_name() {
    let (table, target) = garden();
    for (gam, name) in [
        (Gam::multiclass().degree(2), "degree 2"),
        (Gam::multiclass().tails(Tails::Linear), "Linear"),
        (Gam::multiclass().shape_of("height", Shape::Increasing), "Increasing"),
    ] {
        let message = gam.fit(&table, &target).unwrap_err().to_string();
        assert!(message.contains(name) && message.contains("`height`"), "{message}");
    }
    let table = table.offset(vec![0.0; 90]);
    let errors =
        [Gam::multiclass().fit(&table, &target).err(), garden_model().predict(&table).err()];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Unsupported { .. }))));
}

#[test]
fn a_time_limit_or_a_callback_stops_with_a_usable_model() {
    let (table, target) = garden();
    for (gam, status) in [
        (Gam::multiclass().time_limit(Duration::ZERO), Status::TimeLimit),
        (Gam::multiclass().progress(|_| ControlFlow::Break(())), Status::Cancelled),
    ] {
        for gam in [gam.clone().tau(40.0), gam] {
            let model = gam.fit(&table, &target).unwrap();
            assert_eq!(model.certificate().status, status);
            assert_relative_eq!(model.predict(&table).unwrap().sum(), 90.0, epsilon = 1e-9);
        }
    }
}

#[cfg(feature = "parallel")]
#[test]
fn the_threads_do_not_change_a_bit() {
    // Wide enough for the scan to be split.
    let case = Case::planted(5, 200, 900, 4);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            Gam::multiclass().grid([5.0, 15.0]).fit(&case.table(), case.target()).unwrap()
        })
    });
    assert_eq!(one, three);
}
