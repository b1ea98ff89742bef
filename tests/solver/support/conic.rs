//! The problem with a weight for every knot of a grid, as a conic programme for Clarabel.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{
    self, ExponentialConeT, NonnegativeConeT, SecondOrderConeT, ZeroConeT,
};
use clarabel::solver::{DefaultSettingsBuilder, DefaultSolver, IPSolver, SolverStatus};

use super::audit::Audited;
use super::case::{Case, Input, Kind};
use super::prices::Prices;
use super::{Verdict, atom, largest, require};

/// How far Clarabel's optimum is trusted, as a share of the loss without knots.
const ACCURACY: f64 = 2e-6;
/// Knots per gap between data values, from degree 2 on.
const GRID: usize = 8;

/// Holds a fit against Clarabel's, and says whether Clarabel found one.
pub(crate) fn compare(case: &Case, fit: &Audited, tolerance: f64) -> Verdict<bool> {
    let Some((reference, scale)) = optimum(case, fit.certificate.tau) else { return Ok(false) };
    let (loss, slack) = (fit.certificate.loss, ACCURACY * scale);
    let bound = fit.lower_bound(tolerance);
    require!(bound <= reference + slack, "Clarabel is lower: {reference:e} < {bound:e}");
    // Smooth splines may put their knots off the grid, and do better.
    let is_exact = case.inputs.iter().all(|input| input.degree() < 2);
    let is_matched = !is_exact || reference <= loss + slack + fit.noise;
    require!(is_matched, "Clarabel is higher: {reference:e} > {loss:e}");
    Ok(true)
}

/// A constant plus multiples of some variables.
#[derive(Clone, Default)]
struct Affine(f64, Vec<(usize, f64)>);

impl Affine {
    fn constant(value: f64) -> Self {
        Self(value, Vec::new())
    }

    fn add(&mut self, factor: f64, other: &Self) {
        self.0 += factor * other.0;
        self.1.extend(other.1.iter().map(|&(variable, own)| (variable, factor * own)));
    }

    /// `factor` times this, plus `constant`.
    fn map(&self, factor: f64, constant: f64) -> Self {
        let mut result = Self::constant(constant);
        result.add(factor, self);
        result
    }

    fn at(&self, point: &[f64]) -> f64 {
        self.0 + self.1.iter().map(|&(variable, factor)| factor * point[variable]).sum::<f64>()
    }
}

#[derive(Default)]
struct Programme {
    /// The objective is Σ ½·curvature·variable² plus `cost`.
    curvature: Vec<f64>,
    cost: Affine,
    rows: Vec<Affine>,
    cones: Vec<SupportedConeT<f64>>,
}

/// The least loss, and the size of loss that its accuracy is relative to.
fn optimum(case: &Case, tau: f64) -> Option<(f64, f64)> {
    let mut programme = Programme::default();
    let mut heights = vec![programme.variable(); case.y.len()];
    let mut unspent = Affine::constant(1.0);
    for input in case.inputs.iter().filter(|input| input.values().len() > 1) {
        let prices = Prices::new(input, case.weights.as_deref());
        programme.add_term(input, &prices, tau, &mut heights, &mut unspent);
    }
    programme.non_negative(unspent);
    let mut etas = Vec::new();
    for (row, height) in heights.iter().enumerate() {
        let eta = programme.equal_to(height.map(1.0, case.offset(row)));
        programme.add_loss(case.kind, &eta, case.y[row], case.weight(row));
        for (bound, sign) in case.bounds.into_iter().flatten().zip([1.0, -1.0]) {
            if bound.is_finite() {
                programme.non_negative(eta.map(sign, -sign * (bound + case.offset(row))));
            }
        }
        etas.push(eta);
    }
    let point = programme.solve()?;
    let eta: Vec<f64> = etas.iter().map(|eta| eta.at(&point)).collect();
    let total_weight: f64 = (0..eta.len()).map(|row| case.weight(row)).sum();
    Some((case.loss(&eta), case.loss(&eta) + 0.1 * total_weight))
}

impl Programme {
    fn variable(&mut self) -> Affine {
        self.curvature.push(0.0);
        Affine(0.0, vec![(self.curvature.len() - 1, 1.0)])
    }

    fn constrain<const N: usize>(&mut self, cone: SupportedConeT<f64>, rows: [Affine; N]) {
        self.cones.push(cone);
        self.rows.extend(rows);
    }

    fn non_negative(&mut self, row: Affine) {
        self.constrain(NonnegativeConeT(1), [row]);
    }

    fn equal_to(&mut self, mut value: Affine) -> Affine {
        let variable = self.variable();
        value.add(-1.0, &variable);
        self.constrain(ZeroConeT(1), [value]);
        variable
    }

    /// A variable that is at least e^`power`.
    fn exponential(&mut self, power: Affine) -> Affine {
        let variable = self.variable();
        self.constrain(ExponentialConeT(), [power, Affine::constant(1.0), variable.clone()]);
        variable
    }

    /// Each knot's variable is its signed share of the budget.
    fn add_term(
        &mut self,
        input: &Input,
        prices: &Prices,
        tau: f64,
        heights: &mut [Affine],
        unspent: &mut Affine,
    ) {
        let (grid, (direction, bend)) = (input.grid(GRID), input.signs());
        let (low, high) = (grid[0], grid[grid.len() - 1]);
        let power = |x: f64, k: usize| (2.0 * (x - low) / (high - low) - 1.0).powi(k as i32);
        for k in 1..=input.n_free() {
            let free = self.variable();
            heights.iter_mut().zip(&input.x).for_each(|(sum, &x)| sum.add(power(x, k), &free));
        }
        let typical_price = prices.at(grid[grid.len() / 2]);
        let (mut moments, mut slope) =
            (vec![Affine::default(); input.n_moments()], Affine::default());
        for &knot in grid.iter().filter(|_| tau > 0.0) {
            let (mut share, price) = (Affine::default(), prices.at(knot));
            for sign in [1.0, -1.0] {
                let part = self.variable();
                share.add(sign, &part);
                unspent.add(-1.0, &part);
                self.non_negative(part);
            }
            for (sum, &x) in heights.iter_mut().zip(&input.x) {
                let rise = input.basis.map_or(f64::from(x == knot), |b| atom(x, knot, b.degree));
                if rise != 0.0 {
                    sum.add(tau * rise / price, &share);
                }
            }
            let weight = share.map(typical_price / price, 0.0);
            moments.iter_mut().enumerate().for_each(|(k, sum)| sum.add(power(knot, k), &weight));
            slope.add(1.0, &weight);
            if direction != 0.0 && (knot < high || input.degree() == 0) {
                let rise = if input.degree() == 0 { &weight } else { &slope };
                self.non_negative(rise.map(direction, 0.0));
            }
            if bend != 0.0 && low < knot && knot < high {
                self.non_negative(weight.map(bend, 0.0));
            }
        }
        moments.into_iter().for_each(|moment| self.constrain(ZeroConeT(1), [moment]));
    }

    /// Up to a constant.
    fn add_loss(&mut self, kind: Kind, eta: &Affine, y: f64, weight: f64) {
        let terms = match kind {
            Kind::Squared => {
                let error = self.equal_to(eta.map(1.0, -y));
                self.curvature[error.1[0].0] = weight;
                vec![]
            }
            Kind::PseudoHuber(delta) => {
                let length = self.variable();
                let sides = [length.clone(), Affine::constant(delta), eta.map(1.0, -y)];
                self.constrain(SecondOrderConeT(3), sides);
                vec![(delta, length)]
            }
            Kind::Logistic => {
                // softplus ≥ ln(1 + e^η) exactly when e^−softplus + e^(η − softplus) ≤ 1.
                let (softplus, mut rest) = (self.variable(), Affine::constant(1.0));
                for mut power in [Affine::default(), eta.clone()] {
                    power.add(-1.0, &softplus);
                    rest.add(-1.0, &self.exponential(power));
                }
                self.non_negative(rest);
                vec![(1.0, softplus), (-y, eta.clone())]
            }
            Kind::Poisson => vec![(1.0, self.exponential(eta.clone())), (-y, eta.clone())],
            Kind::Gamma => vec![(y, self.exponential(eta.map(-1.0, 0.0))), (1.0, eta.clone())],
            Kind::Tweedie(p) => [(y / (p - 1.0), 1.0 - p), (1.0 / (2.0 - p), 2.0 - p)]
                .into_iter()
                .filter(|&(factor, _)| factor > 0.0)
                .map(|(factor, rate)| (factor, self.exponential(eta.map(rate, 0.0))))
                .collect(),
        };
        terms.iter().for_each(|(factor, term)| self.cost.add(weight * factor, term));
    }

    fn solve(&self) -> Option<Vec<f64>> {
        let n = self.curvature.len();
        let (diagonal, mut linear) = (Vec::from_iter(0..n), vec![0.0; n]);
        let quadratic =
            CscMatrix::new_from_triplets(n, n, diagonal.clone(), diagonal, self.curvature.clone());
        self.cost.1.iter().for_each(|&(variable, factor)| linear[variable] += factor);
        let entries = self.rows.iter().enumerate().flat_map(|(row, affine)| {
            affine.1.iter().map(move |&(variable, factor)| (row, variable, -factor))
        });
        let (rows, columns, factors) = entries.collect();
        let matrix = CscMatrix::new_from_triplets(self.rows.len(), n, rows, columns, factors);
        let constants: Vec<f64> = self.rows.iter().map(|row| row.0).collect();
        let mut settings = DefaultSettingsBuilder::default();
        settings.verbose(false).tol_gap_abs(1e-9).tol_gap_rel(1e-9).tol_feas(1e-10);
        let settings = settings.build().unwrap();
        let mut solver =
            DefaultSolver::new(&quadratic, &linear, &matrix, &constants, &self.cones, settings)
                .unwrap();
        solver.solve();
        // Its tolerances are relative to the solution, which runs off if no optimum is attained.
        let is_modest = largest(solver.solution.x.iter().copied()) < 1e3;
        (solver.solution.status == SolverStatus::Solved && is_modest).then_some(solver.solution.x)
    }
}
