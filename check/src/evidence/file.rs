//! Evidence in a file that was downloaded, or attached to a mail.

use std::io::Cursor;

use calamine::{Data, Reader};
use domgym_env::File;
use domgym_env::text::quote;
use sha2::{Digest, Sha256};

use super::{Fields, MOST_VALUES};
use crate::assertions::{Field, Kind, Scalar, hex};
use crate::table::{DELIMITERS, guess_encoding, records};
use crate::text::joined;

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
            Self::Content if is_csv => return Ok(Field::columns(csv(&text_of(file)?))),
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

/// An export begins with its header, so that line shows the delimiter.
fn csv(text: &str) -> Vec<Vec<Scalar>> {
    let tables = DELIMITERS.map(|delimiter| records(text, delimiter));
    let table = tables.into_iter().max_by_key(|table| table.first().map_or(0, |(_, header)| header.len()));
    let rows = table.into_iter().flatten().take(MOST_VALUES + 2);
    rows.map(|(_, cells)| cells.into_iter().map(Scalar::text).collect()).collect()
}

fn spreadsheet(file: &File, sheet: Option<&str>) -> Result<Vec<Vec<Scalar>>, String> {
    let unreadable = |error| format!("{} cannot be read as a spreadsheet: {error}", quote(&file.name));
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(&file.bytes[..])).map_err(unreadable)?;
    let names = book.sheet_names();
    let name = names.iter().find(|name| sheet.is_none_or(|sheet| sheet == *name));
    let name =
        name.ok_or_else(|| format!("its sheets are {}", joined(names.iter().map(|it| quote(it)), ", ")))?;
    let range = book.worksheet_range(name).map_err(unreadable)?;
    let filled = |row: &[Data]| row.iter().filter(|cell| **cell != Data::Empty).count();
    // A title may stand above the header.
    let is_title = |row: &&[Data]| filled(row) == 1 && range.width() > 2;
    let rows = range.rows().filter(|row| filled(row) > 0).skip_while(is_title).take(MOST_VALUES + 2);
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
