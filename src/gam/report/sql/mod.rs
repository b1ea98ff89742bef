//! Models as SQL expressions.

mod parts;
mod syntax;

use syntax::{literal, sum};

use crate::gam::{Model, MulticlassModel};
use crate::loss::Link;
use crate::table::Offsets;
use crate::{Error, Result};

/// How names and levels are quoted. The rest of an expression is the same for every engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// `"name"` and `'it''s'`: the SQL standard, as in PostgreSQL, DuckDB and SQLite.
    ///
    /// SQLite takes a quoted name that is no column for a text, and MySQL, BigQuery and Spark take
    /// every one so. With [`Sql::table`], each such mistake is an error and not a wrong score.
    #[default]
    Standard,
    /// `` `name` `` and `'it\'s'`, as in Spark SQL.
    Spark,
}

/// The settings of [`Model::to_sql_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sql {
    dialect: Dialect,
    table: Option<String>,
    offset: Option<String>,
    exposure: Option<String>,
    link_scale: bool,
}

impl Sql {
    /// Standard SQL for the prediction on the response scale.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how names and levels are quoted.
    pub fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    /// Qualifies every column with the name or alias of its table.
    pub fn table(self, table: impl Into<String>) -> Self {
        Self { table: Some(table.into()), ..self }
    }

    /// Names the column that holds the offset.
    pub fn offset(self, column: impl Into<String>) -> Self {
        Self { offset: Some(column.into()), ..self }
    }

    /// Names the column that holds the exposure.
    pub fn exposure(self, column: impl Into<String>) -> Self {
        Self { exposure: Some(column.into()), ..self }
    }

    /// Gives η, and not the mean or the probability.
    pub fn link_scale(self) -> Self {
        Self { link_scale: true, ..self }
    }

    fn column(&self, name: &str) -> Result<String> {
        match &self.table {
            Some(table) => Ok(format!("{}.{}", self.name(table)?, self.name(name)?)),
            None => self.name(name),
        }
    }

    fn name(&self, name: &str) -> Result<String> {
        check_text(name)?;
        Ok(match self.dialect {
            Dialect::Standard => format!("\"{}\"", name.replace('"', "\"\"")),
            Dialect::Spark => format!("`{}`", name.replace('`', "``")),
        })
    }

    fn text(&self, text: &str) -> Result<String> {
        check_text(text)?;
        Ok(match self.dialect {
            Dialect::Standard => format!("'{}'", text.replace('\'', "''")),
            // Spark substitutes `${variable}` before it parses, even inside quotes.
            Dialect::Spark => {
                format!(
                    "'{}'",
                    text.replace('\\', r"\\").replace('\'', r"\'").replace("${", r"$\{")
                )
            }
        })
    }
}

impl Model {
    /// The prediction on the response scale, as one expression in standard SQL.
    ///
    /// It reads the model's columns by name, and agrees with [`predict`](Self::predict) up to
    /// rounding. A missing value is `NULL`. Where training had none, it makes the result `NULL`.
    /// The only functions used are `EXP` and `LN`.
    ///
    /// ```
    /// use saturating_splines::{Table, gam::Gam, loss::Squared};
    ///
    /// let table = Table::new().numeric("dose", &[0.0, 1.0, 2.0, 3.0]);
    /// let model = Gam::new(Squared).tau(4.0).fit(&table, &[0.0, 0.0, 1.0, 1.0])?;
    /// let query = format!("SELECT {} AS response FROM patients", model.to_sql()?);
    /// assert!(query.contains(r#"WHEN "dose" IS NULL"#));
    /// # Ok::<(), saturating_splines::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::OffsetNeeded`] if the model has an offset or exposure: name its column with
    /// [`to_sql_with`](Self::to_sql_with). [`Error::Unsupported`] for a NUL in a name or level.
    pub fn to_sql(&self) -> Result<String> {
        self.to_sql_with(&Sql::new())
    }

    /// [`to_sql`](Self::to_sql) in another dialect, on the link scale, or with an offset.
    ///
    /// # Errors
    /// As for [`to_sql`](Self::to_sql), and [`Error::Unsupported`] for an exposure without a log
    /// link.
    pub fn to_sql_with(&self, sql: &Sql) -> Result<String> {
        let needed = Offsets { offset: self.needs_offset(), exposure: self.needs_exposure() };
        needed
            .require(Offsets { offset: sql.offset.is_some(), exposure: sql.exposure.is_some() })?;
        let mut addends = vec![literal(self.intercept())];
        for term in self.terms() {
            addends.push(sql.term(term)?);
        }
        for pair in self.pairs() {
            addends.push(sql.pair(pair)?);
        }
        if let Some(offset) = &sql.offset {
            addends.push(sql.column(offset)?);
        }
        if let Some(exposure) = &sql.exposure {
            if self.link() != Link::Log {
                return Err(Error::Unsupported { what: "an exposure without a log link".into() });
            }
            addends.push(format!("LN({})", sql.column(exposure)?));
        }
        let eta = sum(&addends);
        Ok(match if sql.link_scale { Link::Identity } else { self.link() } {
            Link::Identity => eta,
            Link::Logit => format!("(1e0 / (1e0 + EXP(-{eta})))"),
            Link::Log => format!("EXP{eta}"),
        })
    }
}

impl MulticlassModel {
    /// A query in standard SQL that reads a relation called `features`, and adds each class's
    /// score as `link_score_0`, `link_score_1`, … and its probability as `P(label)`.
    ///
    /// It is a query, and not an expression, because each probability needs every score. Put
    /// `WITH features AS (SELECT * FROM your_table)` before it. Otherwise it is like
    /// [`Model::to_sql`].
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a NUL in a name, level or label.
    pub fn to_sql(&self) -> Result<String> {
        self.to_sql_with(&Sql::new())
    }

    /// [`to_sql`](Self::to_sql) in another dialect, on another table, or with the scores alone.
    ///
    /// # Errors
    /// As for [`to_sql`](Self::to_sql), and [`Error::Unsupported`] for an offset or exposure.
    pub fn to_sql_with(&self, sql: &Sql) -> Result<String> {
        if sql.offset.is_some() || sql.exposure.is_some() {
            return Err(Error::Unsupported { what: "an offset or exposure with classes".into() });
        }
        let table = sql.table.as_deref().unwrap_or("features");
        let (sql, table) = (&sql.clone().table(table), sql.name(table)?);
        let mut scored = format!("SELECT {table}.*");
        for (class, score) in self.scores().iter().enumerate() {
            scored += &format!(",\n{} AS link_score_{class}", score.to_sql_with(sql)?);
        }
        scored += &format!("\nFROM {table}");
        if sql.link_scale {
            return Ok(scored);
        }
        let mut query = "SELECT scored.*".to_owned();
        for (class, label) in self.classes().iter().enumerate() {
            // Only differences are exponentiated, so large scores never give ∞/∞.
            let odds = |other| format!("EXP(link_score_{other} - link_score_{class})");
            let total = sum(&(0..self.classes().len()).map(odds).collect::<Vec<_>>());
            query += &format!(",\n1e0 / {total} AS {}", sql.name(&format!("P({label})"))?);
        }
        Ok(format!("{query}\nFROM (\n{scored}\n) scored"))
    }
}

fn check_text(text: &str) -> Result<()> {
    if text.contains('\0') {
        return Err(Error::Unsupported { what: format!("SQL with the NUL character in {text:?}") });
    }
    Ok(())
}
