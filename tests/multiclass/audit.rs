//! What a fit claims, checked from the raw rows and against Clarabel, under range scaling.

use clarabel::solver::SupportedConeT::ZeroConeT;
use saturating_splines::gam::{Effect, MulticlassModel};
use saturating_splines::nalgebra::{DMatrix, DVector};

use crate::case::{Case, Column, Form};
use crate::program::{Affine, Program, constant};

/// The share of a figure by which Clarabel may be off.
const CONIC_ERROR: f64 = 2e-6;

/// The summed loss of a model's predictions.
pub(crate) fn loss(case: &Case, model: &MulticlassModel) -> f64 {
    let eta = model.predict_link(&case.table()).unwrap();
    let of_row = |(row, &class): (usize, &usize)| {
        let (scores, top) = (eta.row(row), eta.row(row).max());
        let sum: f64 = scores.iter().map(|score| (score - top).exp()).sum();
        case.weights[row] * (top - scores[class] + sum.ln())
    };
    case.classes.iter().enumerate().map(of_row).sum()
}

/// The budget that a model's knots and levels cost.
pub(crate) fn spent(case: &Case, model: &MulticlassModel) -> f64 {
    let of_column = |column: &Column| {
        let weights = |score: &saturating_splines::gam::Model| match score
            .term(&column.name)?
            .effect()
        {
            Effect::Levels(levels) => Some(levels.iter().map(|level| level.effect).collect()),
            Effect::Curve(curve) => {
                let spline = curve.spline.as_ref()?;
                let (atoms, knots) = (spline.measure(), spline.knots().iter());
                let at = |&knot: &f64| atoms.atoms().iter().find(|atom| atom.knot == knot);
                Some(knots.map(|knot| at(knot).map_or(0.0, |atom| atom.weight)).collect::<Vec<_>>())
            }
        };
        let by_class: Vec<Vec<f64>> = model.scores().iter().map(weights).collect::<Option<_>>()?;
        let norm = |knot: usize| by_class.iter().fold(0.0, |norm, class| class[knot].hypot(norm));
        Some(column.price() * (0..by_class[0].len()).map(norm).sum::<f64>())
    };
    case.columns.iter().filter_map(of_column).sum()
}

/// Checks the loss, the budget, the intercept, and that the gap is at least the exact one.
pub(crate) fn check_certificate(case: &Case, model: &MulticlassModel) -> Result<(), String> {
    let (claim, rounding) = (model.certificate(), 1e-11 * model.null_loss());
    let (loss, spent) = (loss(case, model), spent(case, model));
    if (loss - claim.loss).abs() > rounding || spent > claim.tau * (1.0 + 1e-6) {
        return Err(format!("the loss is {loss:e} and the budget spent {spent:e}: {claim:?}"));
    }
    let mut residuals = model.predict(&case.table()).unwrap();
    for (row, (&class, &weight)) in case.classes.iter().zip(&case.weights).enumerate() {
        residuals[(row, class)] -= 1.0;
        residuals.row_mut(row).scale_mut(weight);
    }
    // The loss is a gap whatever the intercept is.
    if claim.gap >= claim.loss {
        return Ok(());
    }
    if residuals.row_sum().amax() > rounding {
        return Err(format!("the residuals sum to {}", residuals.row_sum()));
    }
    let eta = model.predict_link(&case.table()).unwrap();
    let total: f64 = case.weights.iter().sum();
    // Rounding the scores moves the residuals, here as in the solver.
    let (slope, lambda_noise) = (residuals.dot(&eta), 1e-14 * total * eta.amax().max(1.0));
    let lambda = case.columns.iter().map(|column| lambda(column, &residuals)).fold(0.0, f64::max);
    let gap = slope + claim.tau * (lambda * (1.0 - CONIC_ERROR) - lambda_noise);
    if gap.min(loss) > claim.gap + 1e2 * rounding {
        return Err(format!("the gap is {gap:e} and lambda {lambda:e}: {claim:?}"));
    }
    Ok(())
}

fn lambda(column: &Column, residuals: &DMatrix<f64>) -> f64 {
    let knots = column.distinct();
    if knots.len() < 2 {
        return 0.0;
    }
    let gradient = |&knot: &f64| residuals.tr_mul(&DVector::from_vec(column.atom(knot).collect()));
    let points: Vec<DVector<f64>> = knots.iter().map(gradient).collect();
    let radius = match column.form {
        Form::Segments => smallest_radius(&points),
        _ => points.iter().map(DVector::norm).fold(0.0, f64::max),
    };
    radius / column.price()
}

/// Of a ball around the points, or a lower bound if Clarabel is not sure.
fn smallest_radius(points: &[DVector<f64>]) -> f64 {
    let reach = points.iter().map(|point| (point - &points[0]).norm()).fold(0.0, f64::max);
    if reach == 0.0 {
        return 0.0;
    }
    let mut program = Program::default();
    let (center, radius) = (program.variables(points[0].len()), program.variables(1).remove(0));
    for point in points {
        let offset = (point - &points[0]) / reach;
        let apart = center.iter().zip(&offset).map(|(c, &x)| c.plus(-1.0, &constant(x)));
        let distance = program.norm(&apart.collect::<Vec<_>>());
        program.at_most(&distance, &radius);
    }
    program.pay(1.0, &radius);
    reach * program.minimum().unwrap_or(0.5)
}

/// Checks that Clarabel's optimum lies within the gap, and returns whether it found one.
pub(crate) fn check_optimum(case: &Case, model: &MulticlassModel) -> Result<bool, String> {
    let (claim, error) = (model.certificate(), CONIC_ERROR * case.weights.iter().sum::<f64>());
    match optimum(case, claim.tau) {
        Some(least) if least > claim.loss + error || least < claim.loss - claim.gap - error => {
            Err(format!("Clarabel finds {least:e}: {claim:?}"))
        }
        found => Ok(found.is_some()),
    }
}

/// The least loss with a weight vector on every distinct value of every column.
fn optimum(case: &Case, tau: f64) -> Option<f64> {
    let (mut program, n_classes) = (Program::default(), case.n_classes());
    let add = |sums: &mut [Affine], factor: f64, weight: &[Affine]| {
        sums.iter_mut().zip(weight).for_each(|(sum, weight)| *sum = sum.plus(factor, weight));
    };
    let intercept = [vec![constant(0.0)], program.variables(n_classes - 1)].concat();
    let (mut eta, mut spent) = (vec![intercept; case.classes.len()], constant(0.0));
    for column in case.columns.iter().filter(|column| column.distinct().len() > 1) {
        let mut mass = vec![constant(0.0); n_classes];
        for knot in column.distinct() {
            let weight = program.variables(n_classes);
            spent = spent.plus(1.0, &program.norm(&weight));
            add(&mut mass, 1.0, &weight);
            for (eta, value) in eta.iter_mut().zip(column.atom(knot)) {
                add(eta, value / column.price(), &weight);
            }
        }
        if column.form == Form::Segments {
            program.require(ZeroConeT(n_classes), mass);
        }
    }
    program.at_most(&spent, &constant(tau));
    let total: f64 = case.weights.iter().sum();
    for ((eta, &class), weight) in eta.iter().zip(&case.classes).zip(&case.weights) {
        let (normalizer, mut sum) = (program.variables(1).remove(0), constant(0.0));
        eta.iter().for_each(|eta| sum = sum.plus(1.0, &program.exp(eta.plus(-1.0, &normalizer))));
        program.at_most(&sum, &constant(1.0));
        program.pay(1.0, &normalizer.plus(-1.0, &eta[class]).times(weight / total));
    }
    program.minimum().map(|least| least * total)
}
