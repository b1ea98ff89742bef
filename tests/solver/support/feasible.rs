//! Whether a model obeys its constraints, judged by its polynomial pieces alone.

use saturating_splines::cgm::{Function, Solution, Tails};
use saturating_splines::measure::{Piece, Spline};

use super::case::{Case, Input, value};
use super::prices::Prices;
use super::{Verdict, factorial, largest, monomial, require};

/// The share of a sum's terms that rounding may leave of it.
const ROUNDING: f64 = 1e-12;

pub(crate) fn check(case: &Case, solution: &Solution, tau: f64) -> Verdict {
    for term in &solution.terms {
        let input = &case.inputs[term.feature];
        require!(input.values().len() > 1, "selection: feature {} is constant", term.feature);
        let prices = Prices::new(input, case.weights.as_deref());
        let (cost, doubt) = match &term.function {
            Function::Levels(effects) => {
                (effects.iter().map(|(_, effect)| prices.at(0.0) * effect.abs()).sum(), 0.0)
            }
            Function::Spline(spline) => {
                check_knots(input, spline)?;
                check_smoothness(input, spline)?;
                check_tails(input, spline)?;
                check_shape(input, spline)?;
                cost(spline, &prices)
            }
        };
        let is_right = (cost - term.budget).abs() <= input.accuracy() * tau.min(1e3 * cost) + doubt;
        require!(is_right, "cost: feature {} spends {cost:e}, not {:e}", term.feature, term.budget);
    }
    let spent: f64 = solution.terms.iter().map(|term| term.budget).sum();
    require!(spent <= tau * (1.0 + 1e-9), "budget: {spent:e} of {tau:e} spent");
    case.bounds.map_or(Ok(()), |bounds| check_bounds(case, solution, bounds))
}

/// A derivative of a piece at `x`, and the size of the terms that make it up.
fn derivative(piece: &Piece, order: usize, x: f64) -> (f64, f64) {
    let u = (x - piece.origin) * piece.scale;
    let term = |power: usize| {
        let plain = piece.coefficients[power] * factorial(power) * monomial(u, power - order);
        (0..order).fold(plain, |term, _| term * piece.scale)
    };
    let powers = || order..=piece.degree();
    (powers().map(term).sum(), powers().map(|power| term(power).abs()).sum())
}

/// Each knot with the jump of a derivative there, and the size of the terms behind the jump.
fn jumps(spline: &Spline, order: usize) -> impl Iterator<Item = (f64, f64, f64)> {
    spline.knots().iter().zip(spline.pieces().array_windows()).map(move |(&knot, sides)| {
        let [left, right] = sides.each_ref().map(|side| derivative(side, order, knot));
        (knot, right.0 - left.0, left.1 + right.1)
    })
}

/// The budget spent, and how far rounding leaves it in doubt.
fn cost(spline: &Spline, prices: &Prices) -> (f64, f64) {
    jumps(spline, spline.degree()).fold((0.0, 0.0), |(cost, doubt), (knot, weight, size)| {
        (cost + prices.at(knot) * weight.abs(), doubt + prices.at(knot) * size * ROUNDING)
    })
}

fn check_knots(input: &Input, spline: &Spline) -> Verdict {
    let values = input.values();
    require!(spline.degree() == input.degree(), "degree: {}", spline.degree());
    for knot in spline.knots() {
        let is_inside = (values[0]..=values[values.len() - 1]).contains(knot);
        require!(is_inside, "knot: {knot:e} is outside the data");
        require!(input.degree() != 1 || values.contains(knot), "knot: {knot:e} is between values");
    }
    Ok(())
}

/// Below the degree, no derivative may jump.
fn check_smoothness(input: &Input, spline: &Spline) -> Verdict {
    for order in 0..input.degree() {
        let size = largest(jumps(spline, order).map(|(_, _, size)| size));
        let jump = largest(jumps(spline, order).map(|(_, jump, _)| jump));
        require!(
            jump <= input.accuracy() * size,
            "smoothness: derivative {order} jumps {jump:e} of {size:e}"
        );
    }
    Ok(())
}

fn check_tails(input: &Input, spline: &Spline) -> Verdict {
    let tails = input.basis.expect("a spline has a basis").tails;
    let (left, right) = (spline.pieces()[0], spline.pieces()[spline.knots().len()]);
    require!(left.degree() <= input.n_free(), "tails: the left one is {left:?}");
    let is_bound = tails != Tails::Hinge;
    require!(!is_bound || right.degree() <= input.n_free(), "tails: the right one is {right:?}");
    require!(tails != Tails::Level || left == right, "tails: {left:?} is not {right:?}");
    for order in 0..input.n_moments() {
        let (mut moment, mut scale) = (0.0, 0.0);
        for (knot, weight, size) in jumps(spline, input.degree()) {
            let power = (knot - spline.knots()[0]).powi(order as i32);
            (moment, scale) = (moment + weight * power, scale + size * power);
        }
        require!(moment.abs() <= 1e-9 * scale, "moment: number {order} is {moment:e} of {scale:e}");
    }
    Ok(())
}

fn check_shape(input: &Input, spline: &Spline) -> Verdict {
    let ((direction, bend), values) = (input.signs(), input.values());
    let heights: Vec<f64> = values.iter().map(|&x| spline.value(x)).collect();
    let slack = 16.0 * f64::EPSILON * largest(heights.iter().copied());
    for (pair, x) in heights.windows(2).zip(&values) {
        require!(direction * (pair[1] - pair[0]) >= -slack, "direction: {pair:?} from {x:e}");
    }
    for (knot, weight, size) in jumps(spline, 1) {
        let is_end = knot == values[0] || knot == values[values.len() - 1];
        require!(is_end || bend * weight >= -ROUNDING * size, "bend: {weight:e} at {knot:e}");
    }
    Ok(())
}

fn check_bounds(case: &Case, solution: &Solution, [lower, upper]: [f64; 2]) -> Verdict {
    let mut places = vec![f64::MIN, f64::MAX];
    for &[low, high] in case.inputs[0].values().array_windows() {
        places.extend([low, low.midpoint(high), high.next_down(), high]);
    }
    for x in places {
        let terms = solution.terms.iter().map(|term| value(&term.function, x));
        let height = solution.intercept + terms.sum::<f64>();
        require!((lower..=upper).contains(&height), "bounds: {height:e} at {x:e}");
    }
    Ok(())
}
