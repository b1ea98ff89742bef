//! Numbers as spreadsheets write them.

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    /// As in 1,234.5
    Point,
    /// As in 1.234,5
    Comma,
}

impl Decimal {
    /// The finite number that `cell` spells with this mark.
    pub fn parse(self, cell: &str) -> Option<f64> {
        let (mark, other) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        };
        let plain = if cell.contains(other) { None } else { cell.parse().ok() };
        let value = plain.or_else(|| {
            let unsigned = cell.trim_prefix(['-', '−', '+']);
            let sign = if cell.starts_with(['-', '−']) { "-" } else { "" };
            let (whole, fraction) =
                unsigned.split_at(unsigned.find(mark).unwrap_or(unsigned.len()));
            let whole = without_thousands_marks(whole, other)?;
            format!("{sign}{whole}{}", fraction.replacen(mark, ".", 1)).parse().ok()
        });
        value.filter(|value: &f64| value.is_finite())
    }

    /// The only mark with which `cell` is a number.
    pub fn shown_by(cell: &str) -> Option<Self> {
        if !cell.contains(['.', ',']) {
            return None;
        }
        match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    /// Whether the marks give two different numbers, as for 1,234.
    pub fn is_ambiguous(cell: &str) -> bool {
        cell.contains(['.', ',']) && Self::Point.parse(cell).and(Self::Comma.parse(cell)).is_some()
    }
}

/// `whole` without its marks, if they stand before groups of three digits.
fn without_thousands_marks(whole: &str, mark: char) -> Option<String> {
    let groups: Vec<_> = whole.split([mark, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let (first, rest) = groups.split_first()?;
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads = (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0');
    let grouped = leads && rest.iter().all(|group| group.len() == 3 && digits(group));
    (grouped || rest.is_empty() && !first.starts_with(['-', '+'])).then(|| groups.concat())
}

/// Whether `cell` is one of the usual spellings of a missing value.
pub fn is_missing(cell: &str) -> bool {
    const SPELLINGS: [&str; 9] = ["", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "\\N", "?"];
    cell.len() <= 4 && SPELLINGS.iter().any(|spelling| cell.eq_ignore_ascii_case(spelling))
}
