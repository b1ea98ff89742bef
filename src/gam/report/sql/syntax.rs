//! Numbers, sums, cases and splines in the SQL that engines have in common.

use crate::measure::{Piece, Spline};

/// Engines limit the depth of an expression, commonly to 1,000, and each `+` in a row adds one.
const MAX_ADDENDS: usize = 32;

/// A condition and the value where it holds.
pub(super) type Branch = (String, String);

/// The exponent keeps engines from computing in integers or in decimals of a fixed scale.
pub(super) fn literal(value: f64) -> String {
    format!("{:e}", value + 0.0)
}

/// `x - origin`. Comparisons are made on this difference, whose sign is exact: SQLite would
/// compare a number with a column that was imported as text as two texts.
pub(super) fn difference(x: &str, origin: f64) -> String {
    format!("{x} {} {}", if origin < 0.0 { '+' } else { '-' }, literal(origin.abs()))
}

/// The value of the first branch that holds.
pub(super) fn case(branches: &[Branch], otherwise: &str) -> String {
    if branches.is_empty() {
        return format!("({otherwise})");
    }
    let branch = |(condition, value): &Branch| format!("\n    WHEN {condition} THEN {value}");
    format!("CASE{}\n    ELSE {otherwise}\n  END", branches.iter().map(branch).collect::<String>())
}

/// The spline at `x`, unless one of the earlier `branches` holds.
pub(super) fn spline(mut branches: Vec<Branch>, spline: &Spline, x: &str) -> String {
    for (&knot, piece) in spline.knots().iter().zip(spline.pieces()) {
        branches.push((format!("{} < 0", difference(x, knot)), polynomial(piece, x)));
    }
    case(&branches, &polynomial(&spline.pieces()[spline.knots().len()], x))
}

/// Horner's form, without the powers that the piece lacks.
fn polynomial(piece: &Piece, x: &str) -> String {
    let local = format!("({}) * {}", difference(x, piece.origin), literal(piece.scale));
    let degree = piece.coefficients.iter().rposition(|&c| c != 0.0).unwrap_or(0);
    (0..degree).rev().fold(literal(piece.coefficients[degree]), |inner, power| {
        let inner = if power + 1 < degree { format!("({inner})") } else { inner };
        format!("{} + {local} * {inner}", literal(piece.coefficients[power]))
    })
}

/// The sum in parentheses, nested so that its depth grows with the logarithm of its length.
pub(super) fn sum(addends: &[String]) -> String {
    if addends.len() <= MAX_ADDENDS {
        return format!("(\n  {}\n)", addends.join("\n  + "));
    }
    sum(&addends.chunks(MAX_ADDENDS).map(sum).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_longer_than_the_engines_depth_limit_runs() {
        let database = rusqlite::Connection::open_in_memory().unwrap();
        let run = |sql: String| database.query_row(&format!("SELECT {sql}"), [], |row| row.get(0));
        let addends = vec![literal(-0.5); 20_000];
        assert!(run(addends.join(" + ")).is_err());
        assert_eq!(run(sum(&addends)), Ok(-10_000.0));
    }
}
