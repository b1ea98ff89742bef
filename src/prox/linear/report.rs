//! A model's summary, and the pictures of a path and of tuning.

use std::fmt;

use super::Model;

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (schema, certificate) = (&self.schema, self.certificate());
        writeln!(
            f,
            "Linear model: {} loss, {}, {} rows",
            schema.loss, schema.penalty, schema.n_rows
        )?;
        if let [negative, positive] = self.classes() {
            writeln!(f, "Predicts the probability of {positive:?} against {negative:?}")?;
        }
        let super::Certificate { lambda, objective, gap, status, .. } = certificate;
        writeln!(f, "lambda {lambda:.4e}, objective {objective:.6e}, gap {gap:.1e}: {status}")?;
        writeln!(f, "{} of {} columns in the model\n", self.selected().len(), schema.inputs.len())?;

        let names = self.coefficient_names();
        let slopes = self.fit.coefficients.iter().map(|&(j, value)| (names[j].as_str(), value));
        let rows = [("(intercept)", self.intercept())].into_iter().chain(slopes);
        let width = rows.clone().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(60);
        rows.into_iter()
            .try_for_each(|(name, value)| writeln!(f, "  {name:width$}  {value:>13.5e}"))
    }
}
