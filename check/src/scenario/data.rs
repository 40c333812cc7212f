//! Data sets: rows of values in YAML, JSON, or CSV as spreadsheets save it.

use std::path::Path;

use domgym_env::files::{read_bytes, read_yaml};
use domgym_env::text::quote;
use encoding_rs::{Encoding, UTF_8};
use rust_decimal::Decimal;

use crate::assertions::{AmountReading, Scalar, read_amount};
use crate::error::{Error, Result};
use crate::table::{DELIMITERS, column_name, guess_encoding, records};
use crate::yaml::Named;

const MOST_ROWS: usize = 10_000;
/// A title may stand above the header.
const HEADER_WITHIN: usize = 20;
const TOTALS: [&str; 8] = ["total", "totals", "grand_total", "sum", "summe", "gesamt", "合计", "总计"];

/// Each value with the name of its column.
pub type Row = Vec<(String, String)>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct DataSet {
    pub rows: Vec<Row>,
    pub warnings: Vec<String>,
}

impl DataSet {
    /// `wanted` are names that may be those of columns. They distinguish the header from a title above it.
    pub fn read(path: &Path, encoding: Option<&str>, wanted: &[&str]) -> Result<Self> {
        let invalid = |cause: String| Error::usage(format!("{}: {cause}", path.display()));
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if matches!(extension.as_str(), "yaml" | "yml" | "json") {
            return Self::of_maps(read_yaml(path)?).map_err(invalid);
        }
        let bytes = read_bytes(path)?;
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(invalid("is a spreadsheet's own file; save it as CSV".into()));
        }
        let (file, mut warnings) = (path.display(), Vec::new());
        let named = |label: &str| {
            Encoding::for_label(label.as_bytes()).ok_or(format!("{} is no encoding", quote(label)))
        };
        // A byte order mark overrides both.
        let (text, used, is_malformed) =
            encoding.map_or_else(|| Ok(guess_encoding(&bytes)), named).map_err(invalid)?.decode(&bytes);
        if text.lines().next().is_some_and(|line| line.contains('\0')) {
            return Err(invalid(
                "has zero bytes; for UTF-16 without a byte order mark, set `encoding`".into(),
            ));
        }
        // UTF-16 has UTF-8 as its `output_encoding`.
        if encoding.is_none() && (is_malformed || used.output_encoding() != UTF_8) {
            let name = used.name();
            warnings.push(format!("{file} is not UTF-8, and was read as {name}; `encoding` names another"));
        }
        let mut rows = parse_csv(&text, wanted).map_err(invalid)?;
        if ends_with_totals(&rows) {
            rows.pop();
            warnings.push(format!("the last row of {file} holds the totals of the others, and is left out"));
        }
        Ok(Self { warnings, ..Self::checked(rows).map_err(invalid)? })
    }

    pub fn of_maps(maps: Vec<Named<Option<String>>>) -> Result<Self, String> {
        let cell = |(name, value): (String, Option<String>)| (column_name(&name), value.unwrap_or_default());
        Self::checked(maps.into_iter().map(|map| map.0.into_iter().map(cell).collect()).collect())
    }

    fn checked(rows: Vec<Row>) -> Result<Self, String> {
        match rows.len() {
            0 => Err("the data set has no rows".into()),
            1..=MOST_ROWS => Ok(Self { rows, warnings: Vec::new() }),
            count => Err(format!("the data set has {count} rows, but the limit is {MOST_ROWS}")),
        }
    }
}

/// The value in the column that `name` stands for.
pub fn cell<'a>(row: &'a Row, name: &str) -> Option<&'a String> {
    let name = column_name(name);
    row.iter().find(|(column, _)| *column == name).map(|(_, value)| value)
}

fn parse_csv(text: &str, wanted: &[&str]) -> Result<Vec<Row>, String> {
    let text = text.trim_end_matches('\u{1a}');
    let wanted: Vec<_> = wanted.iter().map(|name| column_name(name)).collect();
    let tables = DELIMITERS.map(|delimiter| records(text, delimiter));
    // The header has the most wanted names, or else is as wide as the last row. Then it is the fullest and first.
    let candidates =
        tables.iter().flat_map(|table| (0..table.len().min(HEADER_WITHIN)).map(move |at| (table, at)));
    let fit = |(table, at): &(&Vec<(u64, Vec<String>)>, usize)| {
        let names = || table[*at].1.iter().filter(|cell| !cell.is_empty());
        let known = names().filter(|cell| wanted.contains(&column_name(cell))).count();
        let is_full_width = table.last().is_some_and(|(_, last)| last.len() == table[*at].1.len());
        (known, known > 0 || is_full_width, names().count(), std::cmp::Reverse(*at))
    };
    let Some((table, at)) = candidates.max_by_key(fit) else { return Ok(Vec::new()) };
    let (line, header) = &table[at];
    let names: Vec<_> = header.iter().map(|cell| column_name(cell)).collect();
    let is_repeated = |at: &usize| !names[*at].is_empty() && names[..*at].contains(&names[*at]);
    if let Some(twice) = (0..names.len()).find(is_repeated) {
        return Err(format!("line {line}: two columns are named `{}`", names[twice]));
    }
    let row = |(line, cells): &(u64, Vec<String>)| {
        if cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "line {line}: it has more cells than the header; put a value with a separator in quotes"
            ));
        }
        if cells.len() == 1 && names.iter().skip(1).any(|name| wanted.contains(name)) {
            return Err(format!("line {line}: it has one cell, where the header has {}", names.len()));
        }
        let named = names.iter().enumerate().filter(|(_, name)| !name.is_empty());
        Ok(named.map(|(at, name)| (name.clone(), cells.get(at).cloned().unwrap_or_default())).collect())
    };
    table[at + 1..].iter().filter(|(_, cells)| cells != header).map(row).collect()
}

/// Whether the last row says that it is a total, and one of its cells is.
fn ends_with_totals(rows: &[Row]) -> bool {
    let Some((last, others)) = rows.split_last().filter(|(_, others)| others.len() > 1) else { return false };
    let amount = |row: &Row, at: usize| match read_amount(&Scalar::text(&row.get(at)?.1), None) {
        AmountReading::Amount(amount) => Some(amount.value),
        _ => None,
    };
    let is_sum = |at: usize| {
        let sum = others.iter().try_fold(Decimal::ZERO, |sum, row| sum.checked_add(amount(row, at)?));
        sum.is_some() && sum == amount(last, at)
    };
    last.iter().any(|(_, cell)| TOTALS.contains(&column_name(cell).as_str())) && (0..last.len()).any(is_sum)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(name: &str, bytes: &[u8]) -> Result<Vec<Row>, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let read = DataSet::read(&folder.path().join(name), None, &["Coupon_code", "total"]);
        read.map(|set| set.rows).map_err(|error| error.message)
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        let row = |code: &str, total: &str| {
            vec![("coupon_code".into(), code.into()), ("total".into(), total.into())]
        };
        let expected = vec![row("Café crème", "14,40"), row("007", "")];
        let utf16 = "\u{feff}Coupon code\tTotal\r\nCafé crème\t14,40\r\n007\t\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes);
        for (name, bytes) in [
            ("a.csv", "Coupon code,Total\nCafé crème,\"14,40\"\n007,\n".as_bytes()),
            ("a.CSV", "\u{feff}sep=;\r\nCoupons, by month;;\r\n;;\r\nCoupon code ;Total;\r\nCafé crème;14,40;\r\n=\"007\";;\r\n;;\r\n".as_bytes()),
            ("a.csv", b"Coupon code;Total\rCaf\xe9 cr\xe8me;14,40\r007;"),
            ("a.csv", "```csv\nCoupon code;Total\nCafé crème;14,40\n007;\n```".as_bytes()),
            ("a.txt", &utf16.collect::<Vec<_>>()),
            ("a.yaml", "- {coupon_code: Café crème, total: '14,40'}\n- {Coupon code: 007, total: }".as_bytes()),
        ] {
            assert_eq!(read(name, bytes), Ok(expected.clone()), "{}", String::from_utf8_lossy(bytes));
        }
    }

    #[test]
    fn only_a_guessed_encoding_gives_a_warning() {
        let read = |bytes: &[u8], encoding| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            let set = DataSet::read(file.path(), encoding, &[]).map_err(|error| error.message)?;
            Ok::<_, String>((set.rows[0][0].1.clone(), set.warnings.len()))
        };
        let text = "city\n北京市海淀区中关村大街";
        let (city, gbk) = (text[5..].to_owned(), encoding_rs::GBK.encode(text).0);
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(text.as_bytes(), None), Ok((city.clone(), 0)));
        assert_eq!(read(b"city\nOslo", None), Ok(("Oslo".into(), 0)));
        assert_eq!(read(&[b"\xff\xfe", &utf16[..]].concat(), None), Ok((city.clone(), 0)));
        assert_eq!(read(&gbk, None), Ok((city.clone(), 1)));
        assert_eq!(read(&gbk, Some("gbk")), Ok((city.clone(), 0)));
        assert_eq!(read(&utf16, Some("utf-16le")), Ok((city, 0)));
        assert!(read(&utf16, None).unwrap_err().contains("set `encoding`"));
    }

    #[test]
    fn a_row_of_totals_is_no_run() {
        let count =
            |last: &str| read("a.csv", format!("code,total\nA,1.50\nB,2\n{last}").as_bytes()).unwrap().len();
        assert_eq!(["Total:,3.5", "Total,4", "C,3.5"].map(count), [2, 3, 3]);
    }

    #[test]
    fn a_header_is_distinguished_from_a_title_though_no_name_is_known() {
        let rows = parse_csv("Coupons\ncode;total\nA;1,5,0\nB;2\n", &[]).unwrap();
        assert_eq!(rows[0], [("code".into(), "A".into()), ("total".into(), "1,5,0".into())]);
    }

    #[test]
    fn what_cannot_be_read_rightly_is_refused_at_its_line() {
        let error = |bytes| read("a.csv", bytes).unwrap_err();
        assert!(error(b"coupon code,total\nA,14,40").contains("line 2: it has more cells than the header"));
        assert!(error(b"total,Total\n1,2").contains("two columns are named `total`"));
        assert!(error(b"coupon code,total\n").contains("has no rows"));
        assert!(error(b"PK\x03\x04").contains("save it as CSV"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_cell_comes_back(cells in prop::collection::vec(["x[a,;|\t\"\n名]{0,6}y", "[0-9]"], 1..5), delimiter in prop::sample::select(&DELIMITERS[..])) {
            let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
            writer.write_record(["a", "b"]).unwrap();
            cells.iter().for_each(|row| writer.write_record(row).unwrap());
            let rows = parse_csv(&String::from_utf8(writer.into_inner().unwrap()).unwrap(), &["a", "b"]).unwrap();
            let values: Vec<_> = rows.iter().map(|row| [row[0].1.clone(), row[1].1.clone()]).collect();
            prop_assert_eq!(values, cells);
        }
    }
}
