//! Exported expressions, run by SQLite.

use std::assert_matches;

use approx::assert_relative_eq;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rusqlite::functions::FunctionFlags;
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};
use saturating_splines::gam::{Dialect, Gam, Model, Sql, Tails};
use saturating_splines::loss::{Logistic, Poisson, Squared};
use saturating_splines::{Error, Table, Target};

const ROWS: usize = 300;
const AWKWARD: [&str; 9] =
    ["a\"b", "x'); --", "<svg>", "../x", "温度", "select", "back\\", "two\nlines", "/* ?1"];

/// A column's name, its declared type, and its cells.
type Column<'a> = (&'a str, &'a str, Vec<Value>);

fn reals(values: &[f64]) -> Vec<Value> {
    values.iter().map(|&x| if x.is_nan() { Value::Null } else { Value::Real(x) }).collect()
}

/// A database with these columns in the table `t`.
fn database(columns: &[Column]) -> Connection {
    let database = Connection::open_in_memory().unwrap();
    // This build of SQLite leaves out the mathematical functions.
    for (name, function) in [("EXP", f64::exp as fn(f64) -> f64), ("LN", f64::ln)] {
        let call = move |call: &mut rusqlite::functions::Context| {
            Ok(call.get::<Option<f64>>(0)?.map(function))
        };
        database.create_scalar_function(name, 1, FunctionFlags::SQLITE_UTF8, call).unwrap();
    }
    let declarations: Vec<_> =
        columns.iter().map(|(name, kind, _)| format!("[{name}] {kind}")).collect();
    database.execute(&format!("CREATE TABLE t ({})", declarations.join(", ")), []).unwrap();
    let insert = format!("INSERT INTO t VALUES ({})", vec!["?"; columns.len()].join(", "));
    for row in 0..columns[0].2.len() {
        database
            .execute(&insert, params_from_iter(columns.iter().map(|column| &column.2[row])))
            .unwrap();
    }
    database
}

fn evaluate(expression: &str, columns: &[Column]) -> Vec<Option<f64>> {
    let database = database(columns);
    let mut query =
        database.prepare(&format!("SELECT {expression} FROM t ORDER BY rowid")).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn assert_agrees(expression: &str, columns: &[Column], expected: &[f64]) {
    let found: Vec<f64> = evaluate(expression, columns).into_iter().map(Option::unwrap).collect();
    assert_relative_eq!(found[..], expected[..], epsilon = 1e-12, max_relative = 1e-12);
}

fn uniform(seed: u64) -> Vec<f64> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..ROWS).map(|_| random.random_range(-1.0..1.0)).collect()
}

#[test]
fn every_degree_and_tail_agrees_at_knots_between_them_and_far_outside() {
    let x = uniform(0);
    let y: Vec<f64> = x.iter().map(|x| (4.0 * x).sin()).collect();
    let probes = [x.clone(), uniform(1), vec![-1e6, 1e6]].concat();
    for degree in 0..=3 {
        for tails in [Tails::Flat, Tails::Free] {
            let model =
                Gam::new(Squared).degree(degree).tails(tails).tau(300.0).fit(&x, &y).unwrap();
            assert!(model.n_knots() > 0);
            let columns = [("x0", "REAL", reals(&probes))];
            assert_agrees(&model.to_sql().unwrap(), &columns, &model.predict(&probes).unwrap());
        }
    }
}

#[test]
fn awkward_names_and_levels_stay_text() {
    let mut x = uniform(0);
    x[7] = f64::NAN;
    let level = |row: usize| AWKWARD.get(row % 10).copied();
    let y: Vec<f64> = (0..ROWS).map(|row| x[row].max(0.2) + (row % 10) as f64).collect();
    for pair in AWKWARD.windows(2) {
        let table = |levels: &[Option<&str>]| {
            let table = Table::new().numeric_with_missing(pair[0], &x);
            table.categorical_with_missing(pair[1], levels.iter().copied())
        };
        let mut levels: Vec<_> = (0..ROWS).map(level).collect();
        let model = Gam::new(Squared).tau(60.0).fit(&table(&levels), &y).unwrap();
        assert_eq!(model.selected(), pair);
        levels[0] = Some("unseen");
        let cells = levels.iter().map(|level| level.map(String::from).into()).collect();
        let columns = [(pair[0], "REAL", reals(&x)), (pair[1], "TEXT", cells)];
        assert_agrees(&model.to_sql().unwrap(), &columns, &model.predict(&table(&levels)).unwrap());
    }
}

#[test]
fn integer_and_text_columns_give_the_same_numbers() {
    let x: Vec<f64> = (-20..120).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| f64::from(x % 30.0 > 12.0)).collect();
    let model = Gam::new(Logistic).tau(500.0).fit(&x, &y).unwrap();
    for kind in ["INTEGER", "TEXT"] {
        let columns = [("x0", kind, reals(&x))];
        assert_agrees(&model.to_sql().unwrap(), &columns, &model.predict(&x).unwrap());
        let link = model.to_sql_with(&Sql::new().link_scale()).unwrap();
        assert_agrees(&link, &columns, &model.predict_link(&x).unwrap());
    }
}

#[test]
fn a_missing_value_that_training_never_saw_gives_null() {
    let table =
        Table::new().numeric("x", &[0.0, 1.0, 0.0, 1.0]).categorical("c", ["a", "a", "b", "b"]);
    let model = Gam::new(Squared).tau(2.0).fit(&table, &[0.0, 1.0, 1.0, 2.0]).unwrap();
    let levels = vec![Value::Text("a".into()), Value::Null];
    let columns = [("x", "REAL", reals(&[f64::NAN, 0.0])), ("c", "TEXT", levels)];
    assert_eq!(evaluate(&model.to_sql().unwrap(), &columns), [None, None]);
}

#[test]
fn offset_and_exposure_must_be_named() {
    let (x, offset) = (uniform(0), uniform(1));
    let years: Vec<f64> = uniform(2).iter().map(|u| u + 1.5).collect();
    let y: Vec<f64> = x.iter().zip(&years).map(|(x, years)| (years * (x + 2.0)).round()).collect();
    let table = Table::new().numeric("x", &x).offset(&offset).exposure(&years);
    let model = Gam::new(Poisson).tau(2.0).fit(&table, &y).unwrap();
    assert_matches!(model.to_sql(), Err(Error::OffsetNeeded { .. }));
    let expression = model.to_sql_with(&Sql::new().offset("o").exposure("e")).unwrap();
    let columns =
        [("x", &x), ("o", &offset), ("e", &years)].map(|(name, v)| (name, "REAL", reals(v)));
    assert_agrees(&expression, &columns, &model.predict(&table).unwrap());
}

fn model_of_levels(name: &str, level: &str) -> Model {
    let table = Table::new().categorical(name, [level, "p", "q"]);
    Gam::new(Squared).tau(1.0).fit(&table, &[1.0, 0.0, 0.0]).unwrap()
}

#[test]
fn naming_the_table_turns_a_misnamed_column_into_an_error() {
    let sql = model_of_levels("town", "Cork").to_sql_with(&Sql::new().table("t")).unwrap();
    let cork = || vec![Value::Text("Cork".into())];
    assert!(evaluate(&sql, &[("town", "TEXT", cork())])[0].unwrap() > 0.5);
    assert!(
        database(&[("city", "TEXT", cork())]).prepare(&format!("SELECT {sql} FROM t")).is_err()
    );
}

#[test]
fn spark_gets_backticks_and_backslashes() {
    let sql = model_of_levels("a`b", "it's\\").to_sql_with(&Sql::new().dialect(Dialect::Spark));
    assert!(sql.unwrap().contains(r"WHEN `a``b` = 'it\'s\\' THEN"));
}

#[test]
fn a_nul_character_is_refused() {
    assert_matches!(model_of_levels("a", "b\0").to_sql(), Err(Error::Unsupported { .. }));
}

#[test]
fn pairs_of_every_kind_agree() {
    let (mut a, b) = (uniform(0), uniform(1));
    a[3] = f64::NAN;
    let level = |row: usize, period: usize| AWKWARD[..3].get(row / period % 4).copied();
    let (mut c, d): (Vec<_>, Vec<_>) = (0..ROWS).map(|row| (level(row, 1), level(row, 4))).unzip();
    let y = |row: usize| {
        let a = if a[row].is_nan() { 0.0 } else { a[row] };
        3.0 * a * b[row] + (row % 4) as f64 * b[row] + 2.0 * f64::from(c[row] == d[row])
    };
    let y: Vec<f64> = (0..ROWS).map(y).collect();
    let table = |b: &[f64], c: &[Option<&str>]| {
        let table = Table::new().numeric_with_missing("a", &a).numeric("b", b.to_vec());
        table.categorical_with_missing("c", c.to_vec()).categorical_with_missing("d", d.clone())
    };
    let gam = Gam::new(Squared).interaction("a", "b").interaction("b", "c").interaction("c", "d");
    let model = gam.tau(80.0).fit(&table(&b, &c), &y).unwrap();
    assert_eq!(model.pairs().len(), 3);
    assert!(model.to_string().contains("b:c") && model.plot_terms().to_svg().contains("c:d"));

    let b: Vec<f64> = b.iter().map(|b| 1.5 * b).collect();
    c[0] = Some("unseen");
    let texts =
        |levels: &[Option<&str>]| levels.iter().map(|l| l.map(String::from).into()).collect();
    let columns = [
        ("a", "REAL", reals(&a)),
        ("b", "REAL", reals(&b)),
        ("c", "TEXT", texts(&c)),
        ("d", "TEXT", texts(&d)),
    ];
    assert_agrees(&model.to_sql().unwrap(), &columns, &model.predict(&table(&b, &c)).unwrap());
}

#[test]
fn a_multiclass_query_gives_each_probability() {
    let (x, noise) = (uniform(0), uniform(1));
    let labels = x.iter().zip(noise).map(|(x, noise)| AWKWARD[(x + noise + 2.0) as usize]);
    let model = Gam::multiclass().tau(20.0).fit(&x, Target::labels(labels)).unwrap();
    let database = database(&[("x0", "REAL", reals(&x))]);
    let query = format!("WITH features AS (SELECT * FROM t) {}", model.to_sql().unwrap());
    let mut query = database.prepare(&query).unwrap();
    let expected = model.predict(&x).unwrap();
    assert_eq!(model.classes().len(), 4);
    for (label, expected) in model.classes().iter().zip(expected.column_iter()) {
        let found = query.query_map([], |row| row.get(format!("P({label})").as_str())).unwrap();
        let found: Vec<f64> = found.map(Result::unwrap).collect();
        assert_relative_eq!(found[..], *expected.as_slice(), max_relative = 1e-12);
    }
}

#[test]
fn a_spike_applies_at_its_own_value_alone() {
    let mut x = uniform(0);
    x.iter_mut().step_by(5).for_each(|x| *x = 0.1);
    let y = x.iter().zip(uniform(1)).map(|(&x, noise)| x + 3.0 * f64::from(x == 0.1) + 0.3 * noise);
    let model = Gam::new(Squared).fit(&x, &y.collect::<Vec<_>>()).unwrap();
    assert!(model.to_string().contains("1 spike") && model.n_knots() < 20, "{model}");
    let probes = [0.1_f64.next_down(), 0.1, 0.1_f64.next_up()];
    let columns = [("x0", "REAL", reals(&probes))];
    assert_agrees(&model.to_sql().unwrap(), &columns, &model.predict(&probes).unwrap());
}
