//! The conditional gradient solver against slow, independent references.

mod campaign;
mod conic;
mod hard_budgets;
mod hard_features;
mod hard_targets;
mod optima;
mod scan;
mod stopping;
mod support;
mod tall;
