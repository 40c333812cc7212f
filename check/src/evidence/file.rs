//! Evidence in a file that was downloaded, or attached to a mail.

use std::cmp::Reverse;
use std::io::Cursor;

use calamine::{Data, Reader};
use domgym_env::File;
use domgym_env::text::quote;
use sha2::{Digest, Sha256};

use super::{Fields, MOST_VALUES};
use crate::assertions::{Field, Kind, Scalar, hex};
use crate::table::{DELIMITERS, guess_encoding, records};
use crate::text::joined;

const MOST_TITLES: usize = 3;
const SPREADSHEETS: [&str; 4] = ["xlsx", "xlsm", "xls", "ods"];

/// What is read of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FilePart {
    /// The columns of a table, or else the text.
    #[default]
    Content,
    Text,
    Name,
    Type,
    Size,
    Sha256,
}

impl FilePart {
    pub fn named(name: &str) -> Option<Self> {
        use FilePart::*;
        let names = [
            ("content", Content),
            ("text", Text),
            ("name", Name),
            ("type", Type),
            ("size", Size),
            ("sha256", Sha256),
        ];
        names.into_iter().find_map(|(own, part)| (own == name).then_some(part))
    }

    /// `sheet` is the first one if left out.
    pub fn of(self, file: &File, sheet: Option<&str>) -> Fields {
        let extension = file.name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_csv = matches!(extension.as_str(), "csv" | "tsv") || file.media_type == "text/csv";
        Ok(Field::only(vec![match self {
            Self::Content if SPREADSHEETS.contains(&extension.as_str()) => {
                return Ok(Field::columns(spreadsheet(file, sheet)?));
            }
            Self::Content if is_csv => return Ok(Field::columns(csv(&text_of(file)?)?)),
            Self::Content | Self::Text => Scalar::text(text_of(file)?),
            Self::Name => Scalar::text(&file.name),
            Self::Type => Scalar::text(&file.media_type),
            Self::Size => Scalar::number(file.bytes.len()),
            Self::Sha256 => Scalar::text(hex(&Sha256::digest(&file.bytes))),
        }]))
    }
}

fn text_of(file: &File) -> Result<String, String> {
    let text = guess_encoding(&file.bytes).decode(&file.bytes).0;
    match text.contains('\0') {
        true => Err(format!(
            "{} is no text; its name, type, size and sha256 can be read with `of`",
            quote(&file.name)
        )),
        false => Ok(text.into_owned()),
    }
}

/// The delimiter is the one that gives an even table soonest, since a title may stand above the header.
fn csv(text: &str) -> Result<Vec<Vec<Scalar>>, String> {
    let read = |delimiter| {
        let mut rows = records(text, delimiter);
        let titles =
            rows.iter().take_while(|(_, cells)| is_title(cells.iter().map(|cell| !cell.is_empty()))).count();
        let is_even =
            |rows: &[(u64, Vec<String>)]| rows.iter().all(|(_, cells)| cells.len() == rows[0].1.len());
        let titles = if titles <= MOST_TITLES && titles + 1 < rows.len() && is_even(&rows[titles..]) {
            titles
        } else {
            0
        };
        rows.drain(..titles);
        let width = rows.first().map_or(0, |(_, header)| header.len());
        ((width > 1, is_even(&rows), Reverse(titles), width), rows)
    };
    let (_, rows) = DELIMITERS.map(read).into_iter().max_by_key(|(rank, _)| *rank).unwrap_or_default();
    let width = rows.first().map_or(0, |(_, header)| header.len());
    if let Some((line, _)) =
        rows.iter().find(|(_, cells)| cells.iter().skip(width).any(|cell| !cell.is_empty()))
    {
        return Err(format!("line {line} has more cells than the header"));
    }
    Ok(rows
        .into_iter()
        .take(MOST_VALUES + 2)
        .map(|(_, cells)| cells.into_iter().map(Scalar::text).collect())
        .collect())
}

/// Whether only the first cell of a row is filled.
fn is_title(mut filled: impl Iterator<Item = bool>) -> bool {
    filled.next() == Some(true) && !filled.any(|it| it)
}

fn spreadsheet(file: &File, sheet: Option<&str>) -> Result<Vec<Vec<Scalar>>, String> {
    let unreadable = |error| format!("{} cannot be read as a spreadsheet: {error}", quote(&file.name));
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(&file.bytes[..])).map_err(unreadable)?;
    let names = book.sheet_names();
    let name = names.iter().find(|name| sheet.is_none_or(|sheet| sheet == *name));
    let name =
        name.ok_or_else(|| format!("its sheets are {}", joined(names.iter().map(|it| quote(it)), ", ")))?;
    let range = book.worksheet_range(name).map_err(unreadable)?;
    let formulas = book.worksheet_formula(name).unwrap_or_default();
    let (top, left) = formulas.start().unwrap_or_default();
    let is_unsolved = |(row, column, _)| {
        range.get_value((top + row as u32, left + column as u32)).is_none_or(|it| *it == Data::Empty)
    };
    if formulas.used_cells().any(is_unsolved) {
        return Err(format!("{} has formulas whose values were not saved", quote(&file.name)));
    }
    let rows = range.rows().filter(|row| row.iter().any(|cell| *cell != Data::Empty));
    let is_above = |row: &&[Data]| range.width() > 1 && is_title(row.iter().map(|cell| *cell != Data::Empty));
    let rows = rows.skip_while(is_above).take(MOST_VALUES + 2);
    Ok(rows.map(|row| row.iter().map(scalar).collect()).collect())
}

fn scalar(cell: &Data) -> Scalar {
    match cell {
        Data::Int(number) => Scalar::number(number),
        Data::Float(number) => Scalar::new(Kind::Double, number),
        Data::Bool(value) => Scalar::new(Kind::Boolean, value),
        Data::DateTime(time) if time.is_datetime() => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let is_date = time.as_f64().fract() == 0.0;
            Scalar::text(if is_date { date } else { format!("{date} {hour:02}:{minute:02}:{second:02}") })
        }
        other => Scalar::text(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_csv_file_may_have_a_title_but_no_stray_cell() {
        let read = |text| {
            csv(text)
                .map(|rows| joined(rows.iter().map(|row| joined(row.iter().map(|it| &it.text), "+")), " "))
        };
        assert_eq!(read("Claims, in all\n\nTitle;Sum\nOil;1,5\nTea;2\n").unwrap(), "Title+Sum Oil+1,5 Tea+2");
        assert_eq!(read("Claims,\nTitle,Sum\nOil,1.5\n").unwrap(), "Title+Sum Oil+1.5");
        assert_eq!(read("Title\na;b\nc\n").unwrap(), "Title a;b c");
        assert_eq!(
            read("Title,Sum\nOil,1\nTea,2,50\n").unwrap_err(),
            "line 3 has more cells than the header"
        );
    }
}
