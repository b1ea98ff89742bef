//! Named columns, categories, missing values, labels and exposure.

use std::assert_matches;

use approx::assert_relative_eq;
use saturating_splines::loss::{Logistic, Poisson, Squared};
use saturating_splines::prox::{Groups, Linear, Penalty};
use saturating_splines::{Error, Table, Target};

const SIZE: [f64; 8] = [1.0, 2.0, f64::NAN, 4.0, 5.0, f64::NAN, 3.0, 7.0];
const COLOUR: [Option<&str>; 8] =
    [Some("red"), Some("blue"), Some("red"), None, Some("blue"), Some("blue"), Some("red"), None];
/// 2 × size, or 20 where that is missing, plus 1 for red and 5 for a missing colour.
pub(crate) const PRICE: [f64; 8] = [3.0, 4.0, 21.0, 13.0, 10.0, 20.0, 7.0, 19.0];

pub(crate) fn shop(origin: f64) -> Table<'static> {
    Table::new()
        .numeric_with_missing("size", SIZE.map(|size| size + origin).to_vec())
        .categorical_with_missing("colour", COLOUR)
        .numeric("flat", vec![1.0; 8])
}

#[test]
fn levels_and_missing_cells_get_effects_of_their_own() {
    let model = Linear::new(Squared).lambda(1e-8).fit(&shop(0.0), &PRICE).unwrap();
    let names = ["size", "size (missing)", "colour=blue", "colour=red", "colour (missing)", "flat"];
    assert_eq!(model.coefficient_names(), names);
    assert_eq!(model.selected(), ["size", "colour"]);
    assert_relative_eq!(model.coefficients()[..2], [2.0, 20.0], epsilon = 1e-5);
    assert_relative_eq!(model.predict(&shop(0.0)).unwrap()[..], PRICE, epsilon = 1e-5);

    let reordered =
        Table::new().categorical("colour", ["red", "green"]).numeric("size", &[10.0; 2]);
    let expected = [21.0, 20.0 + model.intercept()];
    assert_relative_eq!(model.predict(&reordered).unwrap()[..], expected, epsilon = 1e-4);
}

#[test]
fn a_missing_cell_does_not_depend_on_the_columns_origin() {
    let predict = |origin| {
        let model = Linear::new(Squared).lambda(1.0).fit(&shop(origin), &PRICE).unwrap();
        model.predict(&shop(origin)).unwrap()
    };
    assert_relative_eq!(predict(0.0)[..], predict(1000.0)[..], epsilon = 1e-8);
}

#[test]
fn a_group_takes_all_of_a_columns_coefficients_or_none() {
    let by_column = Penalty::Group(Groups::new(3, [[0]]).unwrap());
    let path = Linear::new(Squared).penalty(by_column).path(&shop(0.0), &PRICE).unwrap();
    let colours = |model: saturating_splines::prox::Model| {
        model.coefficients()[2..5].iter().filter(|w| **w != 0.0).count()
    };
    let mut counts: Vec<usize> = path.models().map(colours).collect();
    counts.dedup();
    assert_eq!(counts, [0, 3]);
}

#[test]
fn prediction_refuses_what_the_model_cannot_answer() {
    let table = |x: Vec<f64>| Table::new().numeric_with_missing("x", x);
    let model = Linear::new(Squared).lambda(0.0).fit(&table(vec![0.0, 1.0]), &[0.0, 9.0]).unwrap();
    let error = |table: Table| model.predict(&table).unwrap_err();
    assert_matches!(error(table(vec![0.0, f64::NAN])), Error::UnexpectedMissing { row: 1, .. });
    assert_matches!(error(table(vec![f64::INFINITY])), Error::InvalidValue { row: 0, .. });
    assert_matches!(error(table(vec![f64::MAX])), Error::Overflow { .. });
    assert_matches!(error(Table::new().numeric("z", &[1.0])), Error::UnknownColumn { .. });
    assert_matches!(error(Table::new().categorical("x", ["a"])), Error::ColumnType { .. });
}

#[test]
fn exposure_multiplies_the_rate_and_is_needed_to_predict() {
    let table = Table::new().numeric("x", &[0.0, 0.0, 1.0, 1.0]);
    let exposed = table.clone().exposure(&[1.0, 3.0, 0.5, 0.5]);
    let model = Linear::new(Poisson).lambda(0.0).fit(&exposed, &[1.0, 7.0, 2.0, 4.0]).unwrap();
    assert_relative_eq!(model.predict(&exposed).unwrap()[..], [2.0, 6.0, 3.0, 3.0], epsilon = 1e-9);
    assert_matches!(model.predict(&table), Err(Error::OffsetNeeded { .. }));
}

#[test]
fn the_later_label_is_the_positive_class() {
    let labels = Target::labels(["yes", "no", "no", "no"]);
    let model = Linear::new(Logistic).lambda(9.0).fit(&[1.0, 2.0, 3.0, 4.0], labels).unwrap();
    assert_eq!(model.classes(), ["no", "yes"]);
    assert_relative_eq!(model.predict(&[0.0]).unwrap()[0], 0.25, epsilon = 1e-10);
}
