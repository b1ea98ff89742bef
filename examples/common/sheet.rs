//! A delimited file as named columns of text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use unicode_normalization::UnicodeNormalization;

use super::number::Decimal;

/// How far down the header is looked for.
const MAX_TITLE_ROWS: usize = 100;

/// Overrides for how a file is read.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "File format")]
pub struct Format {
    /// The character between cells, or `tab` [default: whichever of , ; tab | splits the header]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    pub delimiter: Option<u8>,
    /// The decimal mark, for a file whose numbers do not show it
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Decimal>,
}

fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, or `tab`"),
    }
}

/// The cells of one column, end to end.
#[derive(Default)]
struct Cells {
    text: String,
    ends: Vec<usize>,
}

/// The table in a file. Cells are trimmed, and columns are addressed by their index.
pub struct Sheet {
    names: Vec<String>,
    columns: Vec<Cells>,
    lines: Vec<usize>,
    pub(super) delimiter: u8,
    pub(super) decimal: Option<Decimal>,
    /// The decimal marks that the file's cells show, once a column has needed them.
    pub(super) marks_shown: std::cell::OnceCell<[bool; 2]>,
    /// What was left out of the table, for the user to be told.
    pub notes: Vec<String>,
}

impl Sheet {
    /// Reads a file and prints its notes. The header is the row with a name from `wanted`.
    pub fn read(path: &Path, format: Format, wanted: &[&str]) -> Result<Self> {
        let read = || {
            let bytes = std::fs::read(path)?;
            let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
            ensure!(!malformed, "it is not UTF-8 text; save it as \"CSV UTF-8\"");
            Self::parse(&text, format, wanted)
        };
        let sheet = read().with_context(|| format!("cannot read {}", path.display()))?;
        sheet.notes.iter().for_each(|note| eprintln!("note: {note}"));
        Ok(sheet)
    }

    /// [`Self::read`], from text.
    pub fn parse(text: &str, format: Format, wanted: &[&str]) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "it is empty");
        let (delimiter, n_titles) = find_header(text, format.delimiter, wanted)?;
        let mut rows = rows(text, delimiter).skip(n_titles);
        let header = rows.next().context("it has no header")?;
        let names: Vec<String> = header.cells().map(Cow::into_owned).collect();
        let mut sheet = Self {
            columns: names.iter().map(|_| Cells::default()).collect(),
            names,
            lines: Vec::new(),
            delimiter,
            decimal: format.decimal,
            marks_shown: Default::default(),
            notes: Vec::new(),
        };
        if n_titles > 0 {
            sheet.notes.push(format!(
                "the header is on line {}; the rest above it was skipped",
                header.line
            ));
        }
        sheet.push_rows(rows)?;
        sheet.check_names()?;
        ensure!(sheet.n_rows() > 0, "it has a header but no rows");
        Ok(sheet)
    }

    fn push_rows(&mut self, rows: impl Iterator<Item = Row>) -> Result<()> {
        let width = self.names.len();
        let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut n_empty = 0;
        for row in rows {
            let line = row.line;
            ensure!(!row.unclosed, "a quote that opens on line {line} is never closed");
            ensure!(
                width > 1 || !row.follows_blank_line || self.lines.is_empty(),
                "the line before line {line} is blank; in a file of one column, write NA for a \
                 missing value"
            );
            if width > 1 && row.cells().all(|cell| cell.is_empty()) {
                n_empty += usize::from(row.record.len() > 1);
                continue;
            }
            ensure!(
                row.record.len() >= named && row.cells().skip(width).all(|cell| cell.is_empty()),
                "line {line} has {} cells, but the header has {named}",
                row.record.len()
            );
            let cells = row.cells().chain(std::iter::repeat(Cow::Borrowed("")));
            for (column, cell) in self.columns.iter_mut().zip(cells) {
                column.text.push_str(&cell);
                column.ends.push(column.text.len());
            }
            self.lines.push(line);
        }
        if n_empty > 0 {
            self.notes.push(format!("skipped {n_empty} row(s) with nothing but separators"));
        }
        Ok(())
    }

    /// Drops the nameless columns that spreadsheets, R and pandas add, and refuses other gaps.
    fn check_names(&mut self) -> Result<()> {
        for index in (0..self.names.len()).rev() {
            if !self.names[index].is_empty() {
                continue;
            }
            if !self.columns[index].text.is_empty() {
                ensure!(index == 0, "column {} has values but no name", index + 1);
                self.notes.push("skipped the nameless first column, as row names".to_owned());
            }
            self.names.remove(index);
            self.columns.remove(index);
        }
        let mut seen = HashSet::new();
        match self.names.iter().find(|name| !seen.insert(*name)) {
            Some(name) => bail!("two columns are named `{name}`"),
            None => Ok(()),
        }
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows below the header.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The line of the file on which a row starts, from 1.
    pub fn line(&self, row: usize) -> usize {
        self.lines[row]
    }

    /// The column called `name`, or else the only one that differs from it in case alone.
    pub fn find(&self, name: &str) -> Result<usize> {
        let name = clean(name);
        if let Some(exact) = self.names.iter().position(|other| *other == name) {
            return Ok(exact);
        }
        let lower = name.to_lowercase();
        let mut alike = (0..self.names.len()).filter(|&i| self.names[i].to_lowercase() == lower);
        match (alike.next(), alike.next()) {
            (Some(only), None) => Ok(only),
            _ => bail!("there is no column `{name}`; the file has {}", list(&self.names)),
        }
    }

    /// The columns in some comma-separated lists. A name with a comma in it is a list by itself.
    pub fn find_all(&self, lists: &[String]) -> Result<Vec<usize>> {
        let names = lists.iter().flat_map(|list| match self.find(list) {
            Ok(_) => vec![list.as_str()],
            Err(_) => list.split(',').collect(),
        });
        names.map(|name| self.find(name)).collect()
    }

    /// The cells of a column.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let Cells { text, ends } = &self.columns[column];
        std::iter::once(&0).chain(ends).zip(ends).map(|(&start, &end)| &text[start..end])
    }
}

struct Row {
    record: StringRecord,
    line: usize,
    follows_blank_line: bool,
    unclosed: bool,
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.record.iter().map(clean)
    }
}

/// Trims a cell and composes its accents, so that cells that look equal are equal.
fn clean(cell: &str) -> Cow<'_, str> {
    let cell = cell.trim();
    if cell.is_ascii() { cell.into() } else { cell.nfc().collect::<String>().into() }
}

/// The rows with their lines. The `csv` crate's own count is off after blank lines.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true);
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    let (mut line, mut counted) = (1, 0);
    let mut records = reader.from_reader(text.as_bytes()).into_records().peekable();
    std::iter::from_fn(move || {
        let record = records.next()?.expect("a flexible reader accepts any text");
        let previous_end = record.position().map_or(0, |position| position.byte() as usize);
        let rest = text[previous_end..].trim_start_matches(['\r', '\n']);
        let passed = &text[counted..text.len() - rest.len()];
        (line, counted) = (line + passed.matches(line_end).count(), counted + passed.len());
        let gap = &passed[passed.trim_end_matches(['\r', '\n']).len()..];
        // An open quote swallows the rest of the file into one cell.
        let unclosed = records.peek().is_none()
            && rest.matches('"').count() % 2 == 1
            && record.as_slice().contains(line_end);
        Some(Row { record, line, follows_blank_line: gap.matches(line_end).count() > 1, unclosed })
    })
}

/// The delimiter, and the number of rows above the header. The header is the fullest of the rows
/// that hold a wanted name: a title may hold one too.
fn find_header(text: &str, delimiter: Option<u8>, wanted: &[&str]) -> Result<(u8, usize)> {
    let keys: HashSet<String> = wanted.iter().map(|name| clean(name).to_lowercase()).collect();
    let delimiters = delimiter.map_or_else(|| b",;\t|".to_vec(), |delimiter| vec![delimiter]);
    let mut candidates = Vec::new();
    for delimiter in delimiters {
        for (index, row) in rows(text, delimiter).take(MAX_TITLE_ROWS).enumerate() {
            let named = row.cells().any(|cell| keys.contains(&cell.to_lowercase()));
            let fullness = row.cells().skip(1).filter(|cell| !cell.is_empty()).count();
            candidates.push(((named, fullness), delimiter, index, row));
        }
    }
    let best = candidates.into_iter().rev().max_by_key(|candidate| candidate.0);
    match best.context("it has no header")? {
        ((named, _), delimiter, index, _) if named || wanted.is_empty() => Ok((delimiter, index)),
        (.., row) => Err(anyhow!(
            "no column is named {}; line {} has {} (if those are split wrongly, pass --delimiter)",
            list(wanted),
            row.line,
            list(&row.cells().collect::<Vec<_>>())
        )),
    }
}

/// The first few names, quoted and cut short.
pub(super) fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let quoted: Vec<_> =
        names.iter().take(SHOWN).map(|n| format!("`{:.60}`", n.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => quoted.join(", "),
        more => format!("{} and {more} more", quoted.join(", ")),
    }
}
