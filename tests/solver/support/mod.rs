//! Problems as plain data, and references for them that share no code with the solver.

pub(crate) mod audit;
pub(crate) mod case;
pub(crate) mod conic;
pub(crate) mod feasible;
pub(crate) mod oracle;
pub(crate) mod prices;
pub(crate) mod random;

/// What is wrong, if anything. The text before the first colon names the kind of fault.
pub(crate) type Verdict<T = ()> = Result<T, String>;

/// Returns the message as a fault unless the condition holds, which it never does for NaN.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
pub(crate) use require;

pub(crate) fn factorial(n: usize) -> f64 {
    (1..=n).product::<usize>() as f64
}

/// x^k / k!
pub(crate) fn monomial(x: f64, k: usize) -> f64 {
    x.powi(k as i32) / factorial(k)
}

/// (x − t)₊^k / k!, where a step has risen at its knot.
pub(crate) fn atom(x: f64, t: f64, k: usize) -> f64 {
    if x >= t { monomial(x - t, k) } else { 0.0 }
}

pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |largest, value| largest.max(value.abs()))
}
