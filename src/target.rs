//! What a model is fitted to: numbers or class labels, with optional row weights.

use std::borrow::Cow;

use nalgebra::{Dim, IsContiguous, RawStorage, U1, Vector};

use crate::error::{check_length, check_values};
use crate::loss::{Link, Loss, Targets};
use crate::table::Categories;
use crate::{Error, Result, Table, limits};

/// The values to predict, with optional row weights.
///
/// A reference to a slice, array, `Vec` or nalgebra vector converts into an unweighted target.
///
/// **Class order.** Labels are ordered by value if they all read as numbers, and otherwise by
/// their bytes. Of two classes the later one is *positive*, so `yes`, `true` and `1` are positive
/// against `no`, `false` and `0`. Neither the order of the rows nor the class sizes matter.
///
/// ```
/// use saturating_splines::Target;
///
/// let weighted = Target::new(&[1.5, 0.2, 3.0]).weights(&[1.0, 1.0, 4.0]);
/// let classes = Target::labels(["ill", "well", "ill"]).positive_class("ill");
/// assert_eq!(weighted.n_rows(), classes.n_rows());
/// ```
#[derive(Clone, Debug)]
pub struct Target<'a> {
    values: TargetValues<'a>,
    weights: Option<Cow<'a, [f64]>>,
    positive_class: Option<String>,
}

#[derive(Clone, Debug)]
enum TargetValues<'a> {
    Numbers(Cow<'a, [f64]>),
    Labels(Categories),
}

impl<'a> Target<'a> {
    /// A numeric target. For two classes the numbers are 0 and 1, and 1 is positive.
    pub fn new(values: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { values: TargetValues::Numbers(values.into()), weights: None, positive_class: None }
    }

    /// A target of class labels.
    pub fn labels(labels: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let values = TargetValues::Labels(Categories::new(labels.into_iter().map(Some)));
        Self { values, weights: None, positive_class: None }
    }

    /// Sets non-negative row weights. A row of weight 2 counts as that row twice, and a row of
    /// weight 0 as absent.
    #[must_use]
    pub fn weights(self, weights: impl Into<Cow<'a, [f64]>>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// Moves a label to the end of the class order, which makes it the positive one of two.
    #[must_use]
    pub fn positive_class(self, label: impl Into<String>) -> Self {
        Self { positive_class: Some(label.into()), ..self }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        match &self.values {
            TargetValues::Numbers(values) => values.len(),
            TargetValues::Labels(labels) => labels.codes.len(),
        }
    }

    /// The classes among `rows` in order, and the position in that order of each row's class.
    fn classes(&self, rows: Option<&[u32]>) -> Result<(Vec<String>, Vec<f64>)> {
        let labels = match &self.values {
            TargetValues::Labels(labels) => Cow::Borrowed(labels),
            TargetValues::Numbers(values) => {
                check_values("the target", "finite", values, |_| true)?;
                // Adding zero turns −0 into 0.
                Cow::Owned(Categories::new(values.iter().map(|y| Some((y + 0.0).to_string()))))
            }
        };
        let codes = gather(&labels.codes, rows);
        let mut present = vec![false; labels.levels.len()];
        codes.iter().for_each(|&code| present[code as usize] = true);
        let mut order: Vec<usize> = (0..present.len()).filter(|&code| present[code]).collect();
        limits::check("the number of classes", order.len(), limits::MAX_CLASSES)?;

        let number = |code: usize| labels.levels[code].parse::<f64>().ok();
        if order.iter().all(|&code| number(code).is_some()) {
            order.sort_by(|&a, &b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        }
        if let Some(positive) = &self.positive_class {
            let Some(at) = order.iter().position(|&code| labels.levels[code] == *positive) else {
                return Err(Error::Classes { problem: format!("no row is labelled `{positive}`") });
            };
            order[at..].rotate_left(1);
        }
        let mut positions = vec![0.0; present.len()];
        order.iter().enumerate().for_each(|(position, &code)| positions[code] = position as f64);
        let classes = order.iter().map(|&code| labels.levels[code].clone()).collect();
        Ok((classes, codes.iter().map(|&code| positions[code as usize]).collect()))
    }
}

impl<'a> From<&'a [f64]> for Target<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::new(values)
    }
}

impl<'a, const N: usize> From<&'a [f64; N]> for Target<'a> {
    fn from(values: &'a [f64; N]) -> Self {
        Self::new(values)
    }
}

impl<'a> From<&'a Vec<f64>> for Target<'a> {
    fn from(values: &'a Vec<f64>) -> Self {
        Self::new(values)
    }
}

impl<'a, D: Dim, S: RawStorage<f64, D, U1> + IsContiguous> From<&'a Vector<f64, D, S>>
    for Target<'a>
{
    fn from(values: &'a Vector<f64, D, S>) -> Self {
        Self::new(values.as_slice())
    }
}

impl<'a> From<&'a Target<'_>> for Target<'a> {
    fn from(target: &'a Target<'_>) -> Self {
        let values = match &target.values {
            TargetValues::Numbers(values) => TargetValues::Numbers(Cow::Borrowed(values)),
            TargetValues::Labels(labels) => TargetValues::Labels(labels.clone()),
        };
        let weights = target.weights.as_deref().map(Cow::Borrowed);
        Self { values, weights, positive_class: target.positive_class.clone() }
    }
}

/// The checked targets, weights and offsets of the rows that have a positive weight.
#[derive(Clone, Debug)]
pub(crate) struct Observations {
    /// For classes, the position in `classes`.
    pub(crate) y: Vec<f64>,
    pub(crate) weights: Option<Vec<f64>>,
    /// The offset plus the logarithm of the exposure.
    pub(crate) offset: Option<Vec<f64>>,
    /// Empty unless the target is a class.
    pub(crate) classes: Vec<String>,
    /// The table's row for each observation, if any row was dropped.
    pub(crate) kept: Option<Vec<u32>>,
    /// The rows of the table.
    pub(crate) n_table_rows: usize,
}

impl Observations {
    /// Checks the loss, the table's shape, and everything about the rows but their features.
    pub(crate) fn new(table: &Table, target: &Target, loss: &dyn Loss) -> Result<Self> {
        loss.validate()?;
        let mut this = Self::without_target(table, target, loss.link())?;
        let binary = loss.targets() == Targets::Binary;
        if let TargetValues::Numbers(values) = &target.values {
            loss.targets().check(values)?;
            this.y = gather(values, this.kept.as_deref());
            let has = |class| this.y.contains(&class);
            if binary && target.positive_class.is_none() && has(0.0) && has(1.0) {
                return Ok(Self { classes: vec!["0".into(), "1".into()], ..this });
            }
        }
        if binary {
            (this.classes, this.y) = target.classes(this.kept.as_deref())?;
            this.check_class_count("two", this.classes.len() == 2)?;
        } else if this.y.is_empty() || target.positive_class.is_some() {
            let what = format!("a target of class labels with the {} loss", loss.name());
            return Err(Error::Unsupported { what });
        }
        Ok(this)
    }

    /// As [`new`](Self::new), for two or more classes.
    pub(crate) fn multiclass(table: &Table, target: &Target) -> Result<Self> {
        let mut this = Self::without_target(table, target, Link::Logit)?;
        (this.classes, this.y) = target.classes(this.kept.as_deref())?;
        this.check_class_count("at least two", this.classes.len() >= 2)?;
        Ok(this)
    }

    fn without_target(table: &Table, target: &Target, link: Link) -> Result<Self> {
        table.check_shape()?;
        let n_rows = table.known_rows().unwrap_or(target.n_rows());
        check_length("the target", n_rows, target.n_rows())?;
        let mut kept = None;
        if let Some(weights) = &target.weights {
            check_length("the weights", n_rows, weights.len())?;
            check_values("the weight", "finite and non-negative", weights, |w| w >= 0.0)?;
            if !weights.iter().sum::<f64>().is_finite() {
                return Err(Error::Overflow { what: "the sum of the weights".into() });
            }
            let positive = (0..n_rows as u32).filter(|&row| weights[row as usize] > 0.0);
            kept = weights.contains(&0.0).then(|| positive.collect::<Vec<u32>>());
        }
        if kept.as_ref().map_or(n_rows, Vec::len) == 0 {
            return Err(Error::NoRows);
        }
        Ok(Self {
            y: Vec::new(),
            weights: target.weights.as_ref().map(|weights| gather(weights, kept.as_deref())),
            offset: table.total_offset(link)?.map(|offset| gather(&offset, kept.as_deref())),
            classes: Vec::new(),
            kept,
            n_table_rows: n_rows,
        })
    }

    fn check_class_count(&self, expected: &str, allowed: bool) -> Result<()> {
        if allowed {
            return Ok(());
        }
        let (count, first) = (self.classes.len(), &self.classes[..self.classes.len().min(5)]);
        let problem = format!("expected {expected}, found {count}: `{}`", first.join("`, `"));
        Err(Error::Classes { problem })
    }

    pub(crate) fn len(&self) -> usize {
        self.y.len()
    }

    /// The sample size for rules of thumb, the same for whole weights as for repeated rows.
    pub(crate) fn effective_len(&self) -> f64 {
        self.total_weight().max(self.len() as f64)
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.weights.as_ref().map_or(self.len() as f64, |weights| weights.iter().sum())
    }

    /// How many rows of the [effective](Self::effective_len) sample each observation stands for.
    pub(crate) fn copies(&self) -> impl Iterator<Item = f64> {
        let per_weight = self.effective_len() / self.total_weight();
        (0..self.len()).map(move |row| self.weight(row) * per_weight)
    }

    #[inline]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    #[inline]
    pub(crate) fn offset(&self, row: usize) -> f64 {
        self.offset.as_ref().map_or(0.0, |offset| offset[row])
    }

    /// The observations at these positions.
    pub(crate) fn subset(&self, rows: &[u32]) -> Self {
        let pick = |values: &Vec<f64>| gather(values, Some(rows));
        Self {
            y: pick(&self.y),
            weights: self.weights.as_ref().map(pick),
            offset: self.offset.as_ref().map(pick),
            classes: self.classes.clone(),
            kept: Some(self.kept.as_ref().map_or(rows.to_vec(), |kept| gather(kept, Some(rows)))),
            n_table_rows: self.n_table_rows,
        }
    }
}

/// The values of `rows`, or of all rows.
pub(crate) fn gather<T: Copy>(values: &[T], rows: Option<&[u32]>) -> Vec<T> {
    match rows {
        Some(rows) => rows.iter().map(|&row| values[row as usize]).collect(),
        None => values.to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loss::{Logistic, Squared};

    fn classes(target: Target) -> (Vec<String>, Vec<f64>) {
        let observations = Observations::multiclass(&Table::new(), &target).unwrap();
        (observations.classes, observations.y)
    }

    #[test]
    fn classes_are_ordered_by_value_or_else_by_bytes() {
        assert_eq!(classes(Target::labels(["10", "9", "-1"])).0, ["-1", "9", "10"]);
        assert_eq!(classes(Target::labels(["10", "9", "b"])).0, ["10", "9", "b"]);
        assert_eq!(classes(Target::new(&[2.0, -0.0, 0.0])).1, [1.0, 0.0, 0.0]);
        assert_eq!(classes(Target::labels(["a", "b"]).positive_class("a")).1, [1.0, 0.0]);
    }

    #[test]
    fn a_class_without_weight_does_not_exist() {
        let target = Target::labels(["no", "maybe", "yes"]).weights(&[1.0, 0.0, 2.0]);
        let observations = Observations::new(&Table::new(), &target, &Logistic).unwrap();
        assert_eq!((observations.y, observations.kept), (vec![0.0, 1.0], Some(vec![0, 2])));
        assert!(Observations::new(&Table::new(), &target, &Squared).is_err());
    }
}
