//! Names, layouts, categories and missing values, in fits and in predictions.

use std::assert_matches;

use saturating_splines::gam::{Effect, Gam, Model, Row, Value};
use saturating_splines::loss::{Poisson, Squared};
use saturating_splines::nalgebra::{DMatrix, DVector};
use saturating_splines::{Error, Table, limits};

use crate::common::{Mixed, Random, assert_close, assert_refused, line, map};

fn fitted() -> (Mixed, Model) {
    let data = Mixed::new(600, 1);
    let model = Gam::new(Squared).fit(&data.table(), &data.y).unwrap();
    (data, model)
}

#[test]
fn a_raw_table_is_learnt_in_one_call() {
    let (model, fresh) = (fitted().1, Mixed::new(500, 2));
    assert_close(&model.predict(&fresh.table()).unwrap(), &fresh.signal, 0.07);
    assert!(model.certificate().status.is_converged());
    let age = model.term("age").unwrap();
    assert!((age.missing().unwrap() - age.value(70.0).unwrap() - 1.0).abs() < 0.15);
    let site = model.term("site").unwrap();
    assert!((site.value("north").unwrap() - site.missing().unwrap() - 3.0).abs() < 0.15);
    assert!(model.term("noise").is_none_or(|noise| noise.importance() < 0.03));
}

#[test]
fn the_model_has_the_loss_that_the_solver_certified() {
    let (data, model) = fitted();
    let predictions = model.predict(&data.table()).unwrap();
    let loss: f64 = predictions.iter().zip(&data.y).map(|(p, y)| 0.5 * (p - y).powi(2)).sum();
    approx::assert_relative_eq!(loss, model.certificate().loss, max_relative = 1e-9);
}

#[test]
fn tables_rows_and_contributions_give_the_same_bits() {
    let (model, data) = (fitted().1, Mixed::new(20_000, 3));
    let offset = Random::new(4).uniform(20_000);
    let table = data.table().offset(&offset);
    let (batch, parts) = (model.predict(&table).unwrap(), model.contributions(&table).unwrap());
    for row in 0..20_000 {
        let age = Some(data.age[row]).filter(|age| !age.is_nan());
        let values: [Value; 4] =
            [data.dose[row].into(), age.into(), data.noise[row].into(), data.site[row].into()];
        assert_eq!(model.predict_row(Row::new(&values).offset(offset[row])).unwrap(), batch[row]);
        assert_eq!(parts.row(row).iter().sum::<f64>(), batch[row]);
    }
}

#[test]
fn curves_are_centred_and_ranked_by_their_spread() {
    let (data, model) = fitted();
    let parts = model.contributions(&data.table()).unwrap();
    for (index, term) in model.terms().iter().enumerate() {
        let values: Vec<f64> = (0..600).map(|row| parts.row(row)[index + 1]).collect();
        let values = DVector::from_vec(values);
        approx::assert_abs_diff_eq!(values.variance().sqrt(), term.importance(), epsilon = 1e-9);
        assert!(matches!(term.effect(), Effect::Levels(_)) || values.mean().abs() < 1e-9);
    }
}

#[test]
fn columns_are_matched_by_name() {
    let (data, model) = fitted();
    let without_dose = Table::new()
        .categorical_with_missing("site", data.site.iter().copied())
        .numeric("extra", &data.y)
        .numeric("noise", &data.noise)
        .numeric_with_missing("age", &data.age);
    assert_refused(model.predict(&without_dose), &["no column `dose`"]);
    let as_text = without_dose.clone().categorical("dose", ["low"; 600]);
    assert_refused(model.predict(&as_text), &["`dose` must be numeric"]);
    let reordered = without_dose.numeric("dose", &data.dose);
    assert_eq!(model.predict(&reordered).unwrap(), model.predict(&data.table()).unwrap());
    assert_refused(model.predict(&reordered.numeric("age", &data.y)), &["more than one", "`age`"]);
}

#[test]
fn every_matrix_layout_gives_the_same_model() {
    let by_rows = Random::new(5).uniform(300);
    let matrix = DMatrix::from_row_slice(100, 3, &by_rows);
    let y = DVector::from_fn(100, |row, _| matrix[(row, 1)].min(0.5));
    let gam = Gam::new(Squared).tau(1.0);
    let model = gam.fit(&matrix, &y).unwrap();
    assert_eq!(model.selected(), ["x1"]);
    let row_major = Table::from_row_major(&by_rows, 3).unwrap();
    let column_major = Table::from_column_major(matrix.as_slice(), 3).unwrap();
    for table in [row_major, column_major] {
        assert_eq!(gam.fit(&table, &y).unwrap(), model);
        assert_eq!(model.predict(&table).unwrap(), model.predict(&matrix).unwrap());
    }
    assert_refused(model.predict(&matrix.columns(0, 2)), &["length 2, expected 3"]);
    assert_refused(model.predict_row(&[0.0; 4]), &["length 4, expected 3"]);
}

#[test]
fn an_unseen_level_adds_zero_and_is_reported() {
    let (mut data, model) = fitted();
    (data.site[3], data.site[8]) = (Some("moon"), Some("moon"));
    let parts = model.contributions(&data.table()).unwrap();
    assert_eq!(parts.row(3)[parts.names().iter().position(|name| name == "site").unwrap()], 0.0);
    let unseen = model.unseen_levels(&data.table()).unwrap();
    let found: Vec<_> = unseen.iter().map(|u| (&*u.column, &*u.level, u.rows)).collect();
    assert_eq!(found, [("site", "moon", 2)]);
}

#[test]
fn one_blank_cell_or_lone_level_does_not_break_tuning() {
    let mut data = Mixed::new(200, 6);
    (data.dose[17], data.site[40]) = (f64::NAN, Some("moon"));
    let table = Table::new()
        .numeric_with_missing("dose", &data.dose)
        .numeric_with_missing("blank", &[f64::NAN; 200])
        .categorical_with_missing("site", data.site.iter().copied());
    let model = Gam::new(Squared).fit(&table, &data.y).unwrap();
    assert_eq!(model.selected(), ["dose", "site"]);
    assert!(model.term("dose").unwrap().missing().is_some());
    assert!(model.predict(&table).unwrap().iter().all(|p| p.is_finite()));
}

#[test]
fn values_that_are_not_finite_are_refused_with_their_place() {
    let (x, gam) = (line(50), Gam::new(Squared).tau(1.0));
    let model = gam.fit(&Table::new().numeric("dose", &x), &x).unwrap();
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        let mut spoilt = x.clone();
        spoilt[7] = bad;
        let table = Table::new().numeric("dose", &spoilt);
        assert_refused(gam.fit(&table, &x), &["`dose`", "row 7"]);
        assert_refused(model.predict(&table), &["`dose`", "row 7"]);
        let declared = Table::new().numeric_with_missing("dose", &spoilt);
        assert_refused(model.predict(&declared), &["`dose`", "row 7"]);
        assert_refused(model.predict_row(&[bad]), &["`dose`"]);
        assert_refused(gam.fit(&x, &spoilt), &["target", "row 7"]);
        let table = Table::new().numeric("dose", &x).offset(&spoilt);
        assert_refused(gam.fit(&table, &x), &["offset", "row 7"]);
    }
    let missing = model.predict_row(&[Value::Missing]);
    assert_matches!(missing, Err(Error::UnexpectedMissing { .. }));
    let too_wide = Table::new().numeric("dose", &[f64::MIN, 0.0, f64::MAX]);
    assert_refused(gam.fit(&too_wide, &[0.0, 1.0, 2.0]), &["`dose`", "overflows"]);
}

#[test]
fn predictions_far_outside_equal_those_at_the_end_knots() {
    let x = line(50);
    let model = Gam::new(Squared).fit(&x, &map(&x, |x| (6.0 * x).sin())).unwrap();
    let far = model.predict(&[f64::MIN, -1e15, 1e15, f64::MAX]).unwrap();
    assert_eq!(far, model.predict(&[0.0, 0.0, 1.0, 1.0]).unwrap());
}

#[test]
fn exposure_multiplies_the_mean_and_is_needed_to_predict() {
    let (x, exposure) = (line(200), map(&Random::new(7).uniform(200), |u| 0.5 + 9.0 * u));
    let counts: Vec<f64> = x.iter().zip(&exposure).map(|(x, e)| e * x.min(0.5).exp()).collect();
    let table = Table::new().numeric("x", &x);
    let exposed = table.clone().exposure(&exposure);
    let model = Gam::new(Poisson).fit(&exposed, &counts).unwrap();
    assert_close(&model.predict(&exposed).unwrap(), &counts, 0.01);
    let one_row = model.predict_row(Row::new(&[x[9]]).exposure(exposure[9])).unwrap();
    assert_eq!(one_row, model.predict(&exposed).unwrap()[9]);
    assert_refused(model.predict(&table), &["exposure"]);
    assert_refused(model.predict_row(&[0.3]), &["exposure"]);
    assert_refused(model.predict_row(Row::new(&[0.3]).exposure(0.0)), &["exposure", "positive"]);
    assert_refused(Gam::new(Squared).fit(&exposed, &counts), &["exposure", "log link"]);
}

#[test]
fn an_offset_is_the_same_as_shifting_the_target() {
    let data = Mixed::new(200, 8);
    let offset = map(&data.noise, |u| 50.0 * u);
    let shifted: Vec<f64> = data.y.iter().zip(&offset).map(|(y, offset)| y + offset).collect();
    let (gam, table) = (Gam::new(Squared).tolerance(1e-9), data.table());
    let model = gam.fit(&table.clone().offset(&offset), &shifted).unwrap();
    let expected = gam.fit(&table, &data.y).unwrap().predict(&table).unwrap();
    assert_refused(model.predict(&table), &["offset"]);
    assert_close(&model.predict(&table.offset(&[0.0; 200])).unwrap(), &expected, 1e-3);
}

#[test]
fn too_many_levels_are_refused() {
    let n = limits::MAX_LEVELS + 1;
    let table = Table::new().categorical("id", (0..n).map(|id| id.to_string()));
    assert_refused(Gam::new(Squared).fit(&table, &line(n)), &["`id`", "limit"]);
}
