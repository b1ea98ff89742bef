//! A feature's λ, by trying vertices one after the other on the raw rows.

use super::case::Input;
use super::prices::Prices;
use super::{atom, largest, monomial};

/// With more distinct values than this, trying all pairs takes too long.
const TALL: usize = 100;

/// A possible knot.
#[derive(Clone, Copy)]
struct Point {
    knot: f64,
    price: f64,
    /// Σ r·(x − knot)₊^k / k!, less a polynomial that the constraints cancel.
    g: f64,
    /// How uncertain g is, from rounding and from residuals that do not quite balance.
    doubt: f64,
}

/// The λ of the best vertex found, less its rounding errors, so never above the true λ. It is
/// exact up to degree 1, and good to about five digits beyond.
pub(crate) fn lambda(input: &Input, weights: Option<&[f64]>, residuals: &[f64]) -> f64 {
    let values = input.values();
    if values.len() < 2 {
        return 0.0;
    }
    let (prices, center) = (Prices::new(input, weights), values[values.len() / 2]);
    let spread = 2.0 * (values[values.len() * 3 / 4] - values[values.len() / 4]);
    let point = |knot: f64| point(input, residuals, [center, spread], knot, prices.at(knot));
    let size = input.n_moments() + 1;
    if values.len() > TALL && input.degree() < 2 && size <= 2 && input.basis.is_some() {
        let points = running_sums(input, &values, residuals, point(center), &prices);
        return bisect(input, &points);
    }
    let knots = input.grid(8);
    let grid: Vec<Point> =
        knots.iter().step_by(knots.len().div_ceil(8 * TALL)).map(|&t| point(t)).collect();
    if grid.len() < size {
        return 0.0;
    }
    if input.degree() < 2 && size <= 2 {
        return every_vertex(input, &grid);
    }
    // This is a linear programme, so a vertex that no single exchange improves is the best.
    let mut vertex: Vec<Point> = (0..size).map(|i| grid[i * grid.len() / size]).collect();
    climb(&mut vertex, &grid);
    for parts in [64.0, 512.0].into_iter().filter(|_| input.degree() >= 2) {
        let mut nearby = Vec::new();
        for held in &vertex {
            let right = values.partition_point(|&x| x <= held.knot).min(values.len() - 1);
            let step = (values[right] - values[right - 1]) / parts;
            let knots = (-8..=8).map(|steps| held.knot + f64::from(steps) * step);
            nearby.extend(knots.map(|t| point(t.clamp(values[0], values[values.len() - 1]))));
        }
        climb(&mut vertex, &nearby);
    }
    gain(&vertex, None).max(0.0)
}

fn point(
    input: &Input,
    residuals: &[f64],
    [center, spread]: [f64; 2],
    knot: f64,
    price: f64,
) -> Point {
    let (degree, n_moments) = (input.degree(), input.n_moments());
    let taylor = |x: f64, l: usize| monomial(x - center, degree - l) * monomial(center - knot, l);
    // Dropping the first terms of the series about the centre keeps extreme values from cancelling.
    let kernel = |x: f64| match input.basis {
        None => f64::from(x == knot),
        _ if x < center => atom(x, knot, degree),
        _ if x >= knot => (n_moments..=degree).map(|l| taylor(x, l)).sum(),
        _ => -(0..n_moments).map(|l| taylor(x, l)).sum::<f64>(),
    };
    let rows = || input.x.iter().zip(residuals);
    let rounding: f64 = rows().map(|(&x, r)| 64.0 * f64::EPSILON * (r * kernel(x)).abs()).sum();
    let imbalance = |power: usize| {
        let terms = || rows().map(|(&x, r)| r * monomial(x - center, power));
        let sum = terms().sum::<f64>().abs() + f64::EPSILON * terms().map(f64::abs).sum::<f64>();
        sum * monomial((knot - center).abs() + spread, degree - power)
    };
    let doubt = rounding + (0..=input.n_free()).map(imbalance).sum::<f64>();
    Point { knot, price, g: rows().map(|(&x, r)| r * kernel(x)).sum(), doubt }
}

/// The fall in loss per unit of price, for the measure on these points whose moments vanish.
/// Its first weight has the given `sign`, or else the better one.
fn gain(points: &[Point], sign: Option<f64>) -> f64 {
    let (mut rate, mut doubt, mut price) = (0.0, 0.0, 0.0);
    for (index, point) in points.iter().enumerate() {
        let others = points[..index].iter().chain(&points[index + 1..]);
        let weight = 1.0 / others.map(|other| other.knot - point.knot).product::<f64>();
        rate += weight * point.g;
        doubt += weight.abs() * point.doubt;
        price += weight.abs() * point.price;
    }
    (sign.map_or(rate.abs(), |sign| -sign * rate) - doubt) / price
}

/// For single atoms and ramps, of which a shape allows only some.
fn every_vertex(input: &Input, grid: &[Point]) -> f64 {
    let ((direction, bend), mut best) = (input.signs(), 0.0_f64);
    for sign in [1.0, -1.0].into_iter().filter(|sign| sign * direction >= 0.0) {
        for (first, &start) in grid.iter().enumerate() {
            if input.n_moments() == 0 {
                best = best.max(gain(&[start], Some(sign)));
                continue;
            }
            for (last, &end) in grid.iter().enumerate().skip(first + 1) {
                let starts_well = first == 0 || sign * bend >= 0.0;
                let ends_well = last == grid.len() - 1 || sign * bend <= 0.0;
                if starts_well && ends_well {
                    best = best.max(gain(&[start, end], Some(sign)));
                }
            }
        }
    }
    best
}

/// The points at all `values`, up to degree 1, from the one in the `middle` outward.
fn running_sums(
    input: &Input,
    values: &[f64],
    residuals: &[f64],
    middle: Point,
    prices: &Prices,
) -> Vec<Point> {
    let mut sums = vec![0.0; values.len()];
    input.x.iter().zip(residuals).for_each(|(&x, r)| sums[values.partition_point(|&v| v < x)] += r);
    let noise = sums.iter().sum::<f64>().abs() + 1e-14 * sums.iter().map(|r| r.abs()).sum::<f64>();
    let center = values.len() / 2;
    // From each end, so that the sum over an extreme row alone is exact.
    let mut above = vec![0.0; values.len()];
    (1..=center).for_each(|i| above[i] = above[i - 1] - sums[i - 1]);
    for i in (center + 1..values.len()).rev() {
        above[i] = above.get(i + 1).unwrap_or(&0.0) + sums[i];
    }
    let mut points = vec![middle; values.len()];
    let steps = (center + 1..values.len()).map(|i| (i - 1, i));
    for (from, to) in steps.chain((0..center).rev().map(|i| (i + 1, i))) {
        let (knot, gap) = (values[to], values[to] - values[from]);
        let g = match input.degree() {
            0 => above[to],
            _ => points[from].g - gap * above[from.max(to)],
        };
        let doubt = middle.doubt + noise * monomial((knot - middle.knot).abs(), input.degree());
        points[to] = Point { knot, price: prices.at(knot), g, doubt };
    }
    points
}

/// The same as [`every_vertex`]: the largest λ at which some vertex gains more than it costs.
fn bisect(input: &Input, grid: &[Point]) -> f64 {
    let (direction, bend) = input.signs();
    let pays = |lambda: f64, sign: f64| {
        let profit = |p: &Point, sign: f64| -sign * p.g - p.doubt - lambda * p.price;
        let mut best_start = f64::NEG_INFINITY;
        grid.iter().enumerate().any(|(index, point)| {
            let ends_well = index == grid.len() - 1 || sign * bend <= 0.0;
            let ramp_pays = ends_well && best_start + profit(point, -sign) > 0.0;
            if index == 0 || sign * bend >= 0.0 {
                best_start = best_start.max(profit(point, sign));
            }
            if input.n_moments() == 0 { profit(point, sign) > 0.0 } else { ramp_pays }
        })
    };
    let (mut low, mut high) = (0.0, largest(grid.iter().map(|point| point.g / point.price)));
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        let is_low = [1.0, -1.0].iter().any(|&sign| sign * direction >= 0.0 && pays(middle, sign));
        (low, high) = if is_low { (middle, high) } else { (low, middle) };
    }
    low
}

/// Replaces one point at a time by a candidate, for as long as that raises the gain.
fn climb(vertex: &mut [Point], candidates: &[Point]) {
    let (mut best, mut before) = (gain(vertex, None), f64::NEG_INFINITY);
    while best > before {
        before = best;
        for &candidate in candidates {
            for place in 0..vertex.len() {
                let held = std::mem::replace(&mut vertex[place], candidate);
                // Two equal knots give NaN, which never wins.
                match gain(vertex, None) {
                    gain if gain > best => best = gain,
                    _ => vertex[place] = held,
                }
            }
        }
    }
}
