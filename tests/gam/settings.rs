//! Settings for all columns and for single ones.

use saturating_splines::Table;
use saturating_splines::gam::{Effect, Gam, Model, Shape, Tails};
use saturating_splines::loss::{PseudoHuber, Squared};

use crate::common::{Mixed, assert_close, assert_refused, line, map};

fn degree(model: &Model, name: &str) -> usize {
    let Effect::Curve(curve) = model.term(name).unwrap().effect() else { panic!("not numeric") };
    curve.spline.as_ref().unwrap().degree()
}

#[test]
fn a_column_overrides_the_default_whatever_the_order_of_the_calls() {
    let data = Mixed::new(300, 1);
    let gam = Gam::new(Squared).degree_of("dose", 3).tails_of("dose", Tails::Linear).degree(0);
    let model = gam.fit(&data.table(), &data.y).unwrap();
    assert_eq!((degree(&model, "dose"), degree(&model, "age")), (3, 0));
    assert_close(&model.predict(&data.table()).unwrap(), &data.signal, 0.25);
}

#[test]
fn a_tuned_monotone_fit_never_falls() {
    let (x, gam) = (line(200), Gam::new(Squared).shape(Shape::Increasing));
    let wavy = gam.fit(&x, &map(&x, |x| x + 0.3 * (25.0 * x).sin())).unwrap();
    let fitted = wavy.predict(&line(2001)).unwrap();
    assert!(fitted.is_sorted_by(|a, b| a - b < 1e-12) && fitted[2000] - fitted[0] > 0.5);
    assert!(gam.fit(&x, &map(&x, |x| -x)).unwrap().terms().is_empty());
}

#[test]
fn a_tuned_bounded_fit_stays_within_its_bounds() {
    let x = line(100);
    let model = Gam::new(Squared).bounds(0.2, 0.7).fit(&x, &x).unwrap();
    assert_close(&model.predict(&x).unwrap(), &map(&x, |x| x.clamp(0.2, 0.7)), 0.01);
    assert!(model.predict(&x).unwrap().iter().all(|p| (0.2 - 1e-12..=0.7 + 1e-12).contains(p)));
}

#[test]
fn the_cheaper_of_two_copies_is_selected() {
    let x = line(50);
    let table = Table::new().numeric("a", &x).numeric("b", &x);
    for (factor, expected) in [(2.0, "b"), (0.5, "a")] {
        let model = Gam::new(Squared).tau(1.0).penalty_of("a", factor).fit(&table, &x).unwrap();
        assert_eq!(model.selected(), [expected]);
    }
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (data, gam) = (Mixed::new(30, 2), || Gam::new(Squared));
    let refused = |gam: Gam, words: &[&str]| assert_refused(gam.fit(&data.table(), &data.y), words);
    for bad in [f64::NAN, f64::INFINITY, -1.0] {
        refused(gam().tau(bad), &["`tau`"]);
        refused(gam().tolerance(bad), &["`tolerance`"]);
        refused(gam().penalty_of("age", bad), &["`penalty`"]);
        refused(Gam::new(PseudoHuber::new(bad)), &["`delta`"]);
    }
    refused(gam().degree(4), &["degree 4"]);
    refused(gam().shape_of("dosage", Shape::Convex), &["no column `dosage`"]);
    refused(gam().shape_of("site", Shape::Convex), &["`site` must be numeric"]);
    refused(gam().degree(3).shape_of("age", Shape::Convex), &["`age`", "Convex", "degree 3"]);
    refused(gam().bounds(0.0, 1.0), &["bounding"]);
}
