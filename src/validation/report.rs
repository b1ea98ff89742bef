//! A tuning curve as text and as a chart.

use std::fmt;

use super::{Choice, Tuning, TuningPoint};
#[cfg(feature = "plot")]
use crate::plot::{Chart, Series};
use crate::text::{count, number, write_columns};

impl Tuning {
    /// Writes the best and the one-standard-error point. `parameter` names what was tuned, and
    /// `size` what [`TuningPoint::size`] counts.
    pub(crate) fn write_summary(
        &self,
        f: &mut fmt::Formatter<'_>,
        parameter: &str,
        size: &str,
    ) -> fmt::Result {
        let rule = match self.choice() {
            Choice::Best => "the best score",
            Choice::OneStandardError => "the one-standard-error rule",
            Choice::MeanOfFolds => "the mean of the folds' best",
        };
        let (folds, chosen) = (count(self.folds(), "fold"), number(self.chosen()));
        writeln!(f, "Tuned on {folds}: {rule} gives {parameter} = {chosen}")?;
        let row = |label: &str, point: &TuningPoint| {
            let [parameter, score, error] =
                [point.parameter, point.score, point.standard_error].map(number);
            let [features, size] = [point.features, point.size].map(|mean| format!("{mean:.1}"));
            [label.to_owned(), parameter, score, error, features, size]
        };
        let rows = [
            ["", parameter, "held-out loss", "std. error", "features", size].map(String::from),
            row("best", self.best()),
            row("within one error", self.one_standard_error()),
        ];
        write_columns(f, "<>>>>>", &rows)
    }

    /// The curve with its standard errors, and the number of features along the top.
    /// `parameter` labels the x axis. That is logarithmic, so a point at zero becomes a level line.
    #[cfg(feature = "plot")]
    pub fn chart(&self, parameter: &str) -> Chart {
        let points = self.points().iter();
        let scores = points.clone().map(|p| (p.parameter, p.score, p.standard_error));
        let features = points.clone().map(|p| (p.parameter, format!("{:.0}", p.features)));
        let at_zero = points.filter(|p| p.parameter == 0.0).map(|p| Series::horizontal(p.score));
        let mut marks = vec![
            Series::vertical(self.best().parameter).label("best"),
            Series::vertical(self.one_standard_error().parameter).label("within one error"),
        ];
        if self.choice() == Choice::MeanOfFolds {
            marks.push(Series::vertical(self.chosen()).label("mean of the folds' best"));
        }
        Chart::new(format!("Tuning on {}", count(self.folds(), "fold")))
            .x_label(parameter)
            .y_label("held-out loss")
            .log_x()
            .top_axis("features", features)
            .with(Series::error_bars(scores.filter(|point| point.0 > 0.0)))
            .with_all(marks)
            .with_all(at_zero.map(|line| line.muted().label(format!("{parameter} = 0"))))
    }
}
