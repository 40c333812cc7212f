//! Tables in text: their encoding, their records, and the names of their columns.

use domgym_env::text::words;
use encoding_rs::Encoding;

pub const DELIMITERS: [u8; 4] = *b"|\t;,";

/// `Coupon code` as `coupon_code`.
pub fn column_name(header: &str) -> String {
    let is_wide = |word: &str| word.starts_with(|c: char| c >= '\u{3040}');
    words(header).iter().fold(String::new(), |name, word| {
        let is_joined = name.is_empty() || (is_wide(word) && name.ends_with(|c: char| c >= '\u{3040}'));
        format!("{name}{}{word}", if is_joined { "" } else { "_" })
    })
}

/// UTF-8 if the bytes are valid as that. Excel's plain CSV is in the system's old code page.
pub fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(bytes, true);
    detector.guess(None, true)
}

/// Those that are not blank, each with its line.
pub fn records(text: &str, delimiter: u8) -> Vec<(u64, Vec<String>)> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    // `="007"` is how a spreadsheet is kept from dropping the zeros.
    let plain = |cell: &str| {
        let cell = cell.trim();
        cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).replace("\r\n", "\n")
    };
    let read = reader.into_records().flatten().map(|record| {
        (record.position().map_or(0, csv::Position::line), record.iter().map(plain).collect::<Vec<_>>())
    });
    read.filter(|(line, cells)| {
        let is_fence = cells.len() == 1 && cells[0].starts_with("```");
        let is_excel_hint = *line == 1 && cells.first().is_some_and(|cell| cell.starts_with("sep="));
        cells.iter().any(|cell| !cell.is_empty()) && !is_fence && !is_excel_hint
    })
    .collect()
}
