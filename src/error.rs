//! The crate's one error type.

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call refused its input. Rows and columns count from 0.
///
/// A solver that stops early is not an error: see [`Status`](crate::Status).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error("`{name}` must be {expected}, got {value:?}")]
    InvalidParameter {
        /// The setting.
        name: &'static str,
        /// What is allowed.
        expected: &'static str,
        /// What was given.
        value: f64,
    },
    /// Two inputs that must be equally long are not.
    #[error("{what} has length {found}, expected {expected}")]
    LengthMismatch {
        /// The input.
        what: String,
        /// The length that the other inputs imply.
        expected: usize,
        /// Its length.
        found: usize,
    },
    /// A feature, target, weight, offset or exposure is outside its range.
    #[error("{what} must be {expected}, got {value:?} in row {row}")]
    InvalidValue {
        /// The input, such as "column `age`" or "the target".
        what: String,
        /// The first row at fault.
        row: usize,
        /// What is allowed.
        expected: &'static str,
        /// What was given.
        value: f64,
    },
    /// Groups of features, or the graph that they come from, are malformed.
    #[error("invalid groups: {reason}")]
    InvalidGroups {
        /// The group or edge at fault, and how.
        reason: String,
    },
    /// There is no row, or none with a positive weight.
    #[error("there are no rows with a positive weight")]
    NoRows,
    /// A quantity that the fit needs does not fit in an `f64`.
    #[error("{what} overflows; rescale it")]
    Overflow {
        /// The quantity.
        what: String,
    },
    /// The settings ask for a combination that the crate does not offer.
    #[error("{what} is not supported")]
    Unsupported {
        /// The combination.
        what: String,
    },
    /// An input is past one of the documented size limits.
    #[error("{what} is {found}, over the limit of {limit}")]
    TooLarge {
        /// What was counted.
        what: String,
        /// The count.
        found: usize,
        /// The most that is allowed.
        limit: usize,
    },
    /// A column that the model or a setting names is not in the table.
    #[error("the table has no column `{column}`")]
    UnknownColumn {
        /// The name.
        column: String,
    },
    /// Two columns have one name.
    #[error("the table has more than one column `{column}`")]
    DuplicateColumn {
        /// The name.
        column: String,
    },
    /// A column is categorical where a numeric one is needed, or the reverse.
    #[error("column `{column}` must be {expected}")]
    ColumnType {
        /// The name.
        column: String,
        /// "numeric" or "categorical".
        expected: &'static str,
    },
    /// A value is missing where the model has learnt no effect for that.
    #[error("column `{column}` is missing in row {row}, but had no missing value in training")]
    UnexpectedMissing {
        /// The name.
        column: String,
        /// The first row at fault.
        row: usize,
    },
    /// The model was trained with an offset or an exposure, and was given none.
    #[error("the model was trained with {what}, and cannot predict without one")]
    OffsetNeeded {
        /// "an offset" or "an exposure".
        what: &'static str,
    },
    /// The target has the wrong classes for the loss.
    #[error("the target has the wrong classes: {problem}")]
    Classes {
        /// What is wrong.
        problem: String,
    },
    /// A fold cannot be used for tuning.
    #[error("fold {fold} {problem}")]
    InvalidFold {
        /// The fold.
        fold: usize,
        /// What is wrong.
        problem: String,
    },
    /// A saved model is damaged, or is something else.
    #[error("not a valid saved model: {reason}")]
    InvalidModel {
        /// What is wrong.
        reason: String,
    },
    /// A saved model has a format version that this release cannot read.
    #[error("the model has format version {found}, and this release reads version {supported}")]
    ModelVersion {
        /// The file's version.
        found: u32,
        /// The version that this release reads.
        supported: u32,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: std::path::PathBuf,
        /// What the system reported.
        cause: std::io::Error,
    },
}

/// Refuses a setting unless it is finite and `allowed`.
pub(crate) fn check_parameter(
    name: &'static str,
    expected: &'static str,
    value: f64,
    allowed: bool,
) -> Result<()> {
    (allowed && value.is_finite()).ok_or(Error::InvalidParameter { name, expected, value })
}

pub(crate) fn check_positive(name: &'static str, value: f64) -> Result<()> {
    check_parameter(name, "finite and positive", value, value > 0.0)
}

pub(crate) fn check_non_negative(name: &'static str, value: f64) -> Result<()> {
    check_parameter(name, "finite and non-negative", value, value >= 0.0)
}

pub(crate) fn check_length(what: &str, expected: usize, found: usize) -> Result<()> {
    (expected == found).ok_or_else(|| Error::LengthMismatch { what: what.into(), expected, found })
}

/// Refuses the first of `values` that is not finite and `allowed`.
pub(crate) fn check_values(
    what: &str,
    expected: &'static str,
    values: &[f64],
    allowed: impl Fn(f64) -> bool,
) -> Result<()> {
    match values.iter().position(|&value| !(value.is_finite() && allowed(value))) {
        None => Ok(()),
        Some(row) => {
            Err(Error::InvalidValue { what: what.to_owned(), row, expected, value: values[row] })
        }
    }
}
