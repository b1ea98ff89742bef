//! The oracle's scan against trying vertices one by one.

use approx::assert_relative_eq;
use saturating_splines::cgm::{Settings, Vertex};

use crate::support::case::{Case, Input, Kind, bases};
use crate::support::prices::Prices;
use crate::support::random::{Data, Random};
use crate::support::{atom, oracle};

/// Calls `check` with each kind of term on several columns, at the fit without knots.
fn for_each_scan(check: impl Fn(&Case, &[f64], &Vertex)) {
    let mut random = Random::new(1);
    for term in bases().into_iter().map(Some).chain([None]) {
        for data in [Data::Noisy, Data::Integer].repeat(6) {
            let case = random.case(data, Kind::Squared, &[term], false);
            let solver = case.solver(Settings::default()).unwrap();
            // The free powers may leave nothing but rounding errors to scan.
            if solver.null_loss() > 1e-9 {
                let feature = case.inputs[0].feature(case.weights.as_deref()).unwrap();
                check(&case, solver.residuals(), &feature.best_vertex(solver.residuals()).unwrap());
            }
        }
    }
}

#[test]
fn the_scan_finds_the_lambda_of_the_best_vertex() {
    for_each_scan(|case, residuals, vertex| {
        let expected = oracle::lambda(&case.inputs[0], case.weights.as_deref(), residuals);
        let accuracy = if case.inputs[0].degree() < 2 { 1e-9 } else { 1e-4 };
        assert!(expected <= vertex.lambda * (1.0 + 1e-12), "{expected} > {vertex:?} for {case}");
        assert_relative_eq!(vertex.lambda, expected, max_relative = accuracy, epsilon = 1e-11);
    });
}

#[test]
fn the_vertex_costs_one_meets_the_constraints_and_gains_lambda() {
    for_each_scan(|case, residuals, vertex| {
        if vertex.lambda < 1e-9 {
            return;
        }
        let (input, atoms) = (&case.inputs[0], vertex.measure.atoms());
        let prices = Prices::new(input, case.weights.as_deref());
        let cost: f64 = atoms.iter().map(|atom| prices.at(atom.knot) * atom.weight.abs()).sum();
        assert_relative_eq!(cost, 1.0, max_relative = 1e-9);
        for order in 0..input.n_moments() as u8 {
            let size = vertex.measure.total_variation() * 100_f64.powi(order.into());
            assert!(vertex.measure.moment(order).abs() <= 1e-12 * size, "{vertex:?} for {case}");
        }
        assert!(atoms[0].weight * input.signs().0 >= 0.0, "{vertex:?} for {case}");
        let gain: f64 =
            input.x.iter().zip(residuals).map(|(&x, r)| -r * height(input, vertex, x)).sum();
        assert_relative_eq!(gain, vertex.lambda, max_relative = 1e-6);
    });
}

fn height(input: &Input, vertex: &Vertex, x: f64) -> f64 {
    let rise = |knot| input.basis.map_or(f64::from(x == knot), |b| atom(x, knot, b.degree));
    vertex.measure.atoms().iter().map(|atom| atom.weight * rise(atom.knot)).sum()
}
