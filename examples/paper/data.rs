//! The paper's four data sets, read from the folder that its authors publish.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use saturating_splines::Table;

/// Named numeric columns and a target.
#[derive(Clone)]
pub struct Data {
    pub names: Vec<String>,
    pub columns: Vec<Vec<f64>>,
    pub y: Vec<f64>,
}

/// Rows to fit and rows to score.
pub struct Split {
    pub train: Data,
    pub test: Data,
}

impl Data {
    fn from_rows(names: Vec<String>, rows: &[Vec<f64>], y: Vec<f64>) -> Result<Self> {
        let whole = rows.len() == y.len() && rows.iter().all(|row| row.len() == names.len());
        ensure!(whole && !y.is_empty(), "the data's rows, names and targets do not match");
        let columns = (0..names.len()).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
        Ok(Self { names, columns, y })
    }

    pub fn table(&self) -> Table<'_> {
        let columns = self.names.iter().zip(&self.columns);
        columns.fold(Table::new(), |table, (name, values)| table.numeric(name, values))
    }

    fn rows(&self, rows: &[usize]) -> Self {
        let pick = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        let columns = self.columns.iter().map(pick).collect();
        Self { names: self.names.clone(), columns, y: pick(&self.y) }
    }

    /// `n_test` random rows to score, and the others to fit.
    pub fn random_split(&self, n_test: usize, seed: u64) -> Result<Split> {
        ensure!(n_test < self.y.len(), "the data has only {} rows", self.y.len());
        let mut rows: Vec<usize> = (0..self.y.len()).collect();
        rows.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let (test, train) = rows.split_at(n_test);
        Ok(Split { train: self.rows(train), test: self.rows(test) })
    }
}

/// Each non-blank line of a file as its fields, which spaces or commas separate.
fn fields(folder: &Path, file: &str) -> Result<Vec<Vec<String>>> {
    let split = |line: &str| {
        let fields = line.split([',', ' ', '\t']).filter(|field| !field.is_empty());
        fields.map(|field| field.trim_matches('"').to_owned()).collect()
    };
    Ok(lines(folder, file)?.iter().map(|line| split(line)).collect())
}

fn lines(folder: &Path, file: &str) -> Result<Vec<String>> {
    let path = folder.join(file);
    let text = std::fs::read_to_string(&path).with_context(|| {
        format!("cannot read {} (docs/paper.md says where to get the data)", path.display())
    })?;
    Ok(text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect())
}

fn number(field: &str) -> Result<f64> {
    field.parse().with_context(|| format!("`{field}` in the data is not a number"))
}

fn numbers(rows: &[Vec<String>], skipped_fields: usize) -> Result<Vec<Vec<f64>>> {
    rows.iter().map(|row| row.iter().skip(skipped_fields).map(|f| number(f)).collect()).collect()
}

/// The change in spinal bone density of the girls, by age.
pub fn bone(folder: &Path) -> Result<Data> {
    let (mut rows, mut y) = (Vec::new(), Vec::new());
    for line in fields(folder, "bone.data")? {
        if let [_, age, gender, change] = line.as_slice()
            && gender == "female"
        {
            rows.push(vec![number(age)?]);
            y.push(number(change)?);
        }
    }
    Data::from_rows(vec!["age".to_owned()], &rows, y)
}

/// The rings of abalone, with sex as one numeric code.
pub fn abalone(folder: &Path) -> Result<Data> {
    let names = lines(folder, "abalone.desc")?;
    let (mut rows, mut y) = (Vec::new(), Vec::new());
    for line in fields(folder, "abalone")? {
        let (rings, entries) = line.split_first().context("a line of `abalone` is empty")?;
        // LIBSVM form: `index:value` from 1, with zeros left out.
        let entry = |index: usize| {
            let prefix = format!("{index}:");
            entries.iter().find_map(|entry| entry.strip_prefix(&prefix)).map_or(Ok(0.0), number)
        };
        rows.push((1..=names.len()).map(entry).collect::<Result<_>>()?);
        y.push(number(rings)?);
    }
    Data::from_rows(names, &rows, y)
}

/// Spambase with its standard split, each feature as ln(x + 0.1).
pub fn spam(folder: &Path) -> Result<Split> {
    let mut rows = numbers(&fields(folder, "spam.data")?, 0)?;
    let y = rows.iter_mut().filter_map(Vec::pop).collect();
    rows.iter_mut().flatten().for_each(|x| *x = (*x + 0.1).ln());
    let names = lines(folder, "spam.desc")?.iter().map(|name| name.replace('\\', "")).collect();
    let data = Data::from_rows(names, &rows, y)?;
    let marks = lines(folder, "spam.traintest")?;
    ensure!(marks.len() == rows.len(), "`spam.traintest` must have one line per message");
    let (test, train): (Vec<_>, Vec<_>) = (0..rows.len()).partition(|&row| marks[row] == "1");
    Ok(Split { train: data.rows(&train), test: data.rows(&test) })
}

/// The rate at which ALS progresses, with its standard split.
pub fn als(folder: &Path) -> Result<Split> {
    // R wrote these files, with a header and with row names in the first column.
    let read = |file: String| -> Result<(Vec<String>, Vec<Vec<f64>>)> {
        let lines = fields(folder, &file)?;
        let (header, rows) = lines.split_first().with_context(|| format!("{file} is empty"))?;
        Ok((header.iter().skip(1).cloned().collect(), numbers(rows, 1)?))
    };
    let part = |part: &str| {
        let (names, rows) = read(format!("als/{part}X.csv"))?;
        Data::from_rows(names, &rows, read(format!("als/{part}Y.csv"))?.1.concat())
    };
    Ok(Split { train: part("train")?, test: part("test")? })
}
