//! An estimator's settings, and their one check.

use std::collections::{BTreeMap, HashMap};

use super::pairs::Interactions;
use crate::cgm::{self, Basis, Scaling, Shape, Tails};
use crate::error::{check_non_negative, check_parameter};
use crate::progress::Watch;
use crate::{Error, Result, Table, Validation, limits};

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub(super) budget: Budget,
    /// `None` leaves it to the kind of fit.
    pub(super) scaling: Option<Scaling>,
    pub(super) solver: cgm::Settings,
    pub(super) validation: Validation,
    pub(super) refit: Refit,
    pub(super) basis: Basis,
    pub(super) columns: BTreeMap<String, Overrides>,
    pub(super) bounds: Option<(f64, f64)>,
    pub(super) interactions: Interactions,
    pub(super) watch: Watch,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Budget {
    #[default]
    Automatic,
    Fixed(f64),
    Grid(Vec<f64>),
}

/// When a tuned fit is followed by the adaptive refit.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Refit {
    #[default]
    Always,
    /// If tuning has left out most of the columns, which suggests that many others are noise too.
    IfSparse,
    Never,
}

impl Refit {
    pub(super) fn is_due(self, n_used: f64, n_columns: usize) -> bool {
        match self {
            Self::Always => true,
            Self::IfSparse => 2.0 * n_used < n_columns as f64,
            Self::Never => false,
        }
    }
}

/// What the caller set for one column.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Overrides {
    pub(super) degree: Option<usize>,
    pub(super) tails: Option<Tails>,
    pub(super) shape: Option<Shape>,
    pub(super) penalty: Option<f64>,
}

/// What holds for one column.
#[derive(Clone, Copy, Debug)]
pub(super) struct ColumnSettings {
    pub(super) basis: Basis,
    pub(super) penalty: f64,
}

impl Settings {
    /// Checks every setting, and works out those of each column.
    pub(super) fn resolve(&self, table: &Table) -> Result<Vec<ColumnSettings>> {
        self.solver.validate()?;
        self.budget.check()?;
        self.basis.validate()?;
        let mut resolved =
            vec![ColumnSettings { basis: self.basis, penalty: 1.0 }; table.n_columns()];
        if self.columns.is_empty() {
            return Ok(resolved);
        }
        let positions: HashMap<&str, usize> = table.names().zip(0..).collect();
        for (name, set) in &self.columns {
            let Some(&index) = positions.get(name.as_str()) else {
                return Err(Error::UnknownColumn { column: name.clone() });
            };
            let column = &table.columns()[index];
            if set.degree.is_some() || set.tails.is_some() || set.shape.is_some() {
                column.numbers()?;
            }
            let basis = Basis {
                degree: set.degree.unwrap_or(self.basis.degree),
                tails: set.tails.unwrap_or(self.basis.tails),
                shape: set.shape.unwrap_or(self.basis.shape),
            };
            basis.validate().map_err(|error| in_column(error, &column.label()))?;
            let penalty = set.penalty.unwrap_or(1.0);
            let allowed = (1e-6..=1e6).contains(&penalty);
            check_parameter("penalty", "between 1e-6 and 1e6", penalty, allowed)?;
            resolved[index] = ColumnSettings { basis, penalty };
        }
        Ok(resolved)
    }
}

impl Budget {
    fn check(&self) -> Result<()> {
        let Some(taus) = self.given() else { return Ok(()) };
        check_parameter("grid", "a list of at least one budget", 0.0, !taus.is_empty())?;
        limits::check("the length of the grid", taus.len(), limits::MAX_PATH_POINTS)?;
        taus.iter().try_for_each(|&tau| check_non_negative("tau", tau))
    }

    /// The caller's budgets, if there are any.
    pub(super) fn given(&self) -> Option<&[f64]> {
        match self {
            Self::Automatic => None,
            Self::Fixed(tau) => Some(std::slice::from_ref(tau)),
            Self::Grid(taus) => Some(taus),
        }
    }
}

/// Adds the column to an error from the solver, which knows no names.
pub(super) fn in_column(error: Error, label: &str) -> Error {
    match error {
        Error::Overflow { .. } => Error::Overflow { what: format!("the range of {label}") },
        Error::Unsupported { what } => Error::Unsupported { what: format!("for {label}, {what}") },
        other => other,
    }
}
