//! A model of either kind, with the path that led to it.

use anyhow::Result;
use saturating_splines::gam::{Certificate, Model, MulticlassModel, Path, Sql};
use saturating_splines::plot::Figure;

use crate::common::{Dataset, LossOptions, Scores, warn_of_unseen};

pub enum Fitted {
    Scalar(Model, Option<Path>),
    Multiclass(MulticlassModel, Option<Path<MulticlassModel>>),
}

/// The two kinds have methods of the same names, but no trait in common.
macro_rules! either {
    ($fitted:expr, |$model:pat_param, $path:pat_param| $body:expr) => {
        match $fitted {
            Fitted::Scalar($model, $path) => $body,
            Fitted::Multiclass($model, $path) => $body,
        }
    };
}

impl Fitted {
    pub fn certificate(&self) -> &Certificate {
        either!(self, |model, _| model.certificate())
    }

    pub fn n_knots(&self) -> usize {
        either!(self, |model, _| model.n_knots())
    }

    pub fn n_features(&self) -> usize {
        either!(self, |model, _| model.selected().len())
    }

    pub fn set_note(&mut self, key: &str, text: &str) {
        either!(self, |model, _| model.set_note(key, text));
    }

    pub fn save(&self, file: &std::path::Path) -> Result<()> {
        Ok(either!(self, |model, _| model.save(file))?)
    }

    pub fn to_sql(&self, sql: &Sql) -> Result<String> {
        Ok(either!(self, |model, _| model.to_sql_with(sql))?)
    }

    pub fn summary(&self, details: bool) -> String {
        let path = either!(self, |_, path| path.as_ref().map(|path| format!("{path}\n")));
        let model = either!(self, |model, _| if details {
            format!("{model:#}")
        } else {
            model.to_string()
        });
        path.unwrap_or_default() + &model
    }

    /// Each figure with the name of its file.
    pub fn figures(&self) -> impl Iterator<Item = (&str, Figure)> {
        let figures = either!(self, |model, path| {
            [Some(model.plot_terms()), model.plot_tuning(), path.as_ref().map(|path| path.plot())]
        });
        let named = ["terms.svg", "tuning.svg", "path.svg"].into_iter().zip(figures);
        named.filter_map(|(name, figure)| Some((name, figure?)))
    }

    pub fn score(&self, data: &Dataset, loss: &LossOptions) -> Result<Scores> {
        let table = data.features.table(&data.split.test);
        let locate = |error| data.sheet.locate(error, &data.split.test);
        warn_of_unseen(&either!(self, |model, _| model.unseen_levels(&table))?);
        match self {
            Self::Scalar(model, _) => {
                data.score(&model.predict_link(&table).map_err(locate)?, model.classes(), loss)
            }
            Self::Multiclass(model, _) => {
                data.score_multiclass(&model.predict_link(&table).map_err(locate)?, model.classes())
            }
        }
    }
}
