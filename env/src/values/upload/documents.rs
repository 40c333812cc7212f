//! A PDF, a ZIP archive, and the Word and Excel files that are built on ZIP.

use super::{TEXT, crc32, longs, shorts};

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const OFFICE: &str = "application/vnd.openxmlformats-officedocument";

pub(super) fn pdf() -> Vec<u8> {
    let drawing = "BT /F1 24 Tf 72 720 Td (This is a test file.) Tj ET";
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ];
    let size = objects.len() + 1;
    let mut file = String::from("%PDF-1.4\n");
    let mut index = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len()).into()
}

pub(super) fn archive() -> Vec<u8> {
    zip(&[("test.txt", TEXT.into())])
}

pub(super) fn docx() -> Vec<u8> {
    let body = "<w:body><w:p><w:r><w:t>This is a test file.</w:t></w:r></w:p></w:body>";
    zip(&[
        ("[Content_Types].xml", content_types(&[("word/document.xml", "wordprocessingml.document.main")])),
        ("_rels/.rels", relationship("officeDocument", "word/document.xml")),
        (
            "word/document.xml",
            format!(r#"<w:document xmlns:w="{SCHEMAS}/wordprocessingml/2006/main">{body}</w:document>"#),
        ),
    ])
}

pub(super) fn xlsx() -> Vec<u8> {
    let row = |number: u8, texts: [&str; 2]| {
        let cell =
            |(column, text)| format!(r#"<c r="{column}{number}" t="inlineStr"><is><t>{text}</t></is></c>"#);
        format!(r#"<row r="{number}">{}</row>"#, ('A'..).zip(texts).map(cell).collect::<String>())
    };
    let rows = row(1, ["name", "email"]) + &row(2, ["Test User", "test@example.com"]);
    let spaces = format!(
        r#"xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{SCHEMAS}/officeDocument/2006/relationships""#
    );
    let sheets = r#"<sheets><sheet name="Test" sheetId="1" r:id="rId1"/></sheets>"#;
    let (workbook, sheet) = ("xl/workbook.xml", "xl/worksheets/sheet1.xml");
    let types = content_types(&[(workbook, "spreadsheetml.sheet.main"), (sheet, "spreadsheetml.worksheet")]);
    zip(&[
        ("[Content_Types].xml", types),
        ("_rels/.rels", relationship("officeDocument", workbook)),
        ("xl/_rels/workbook.xml.rels", relationship("worksheet", "worksheets/sheet1.xml")),
        (workbook, format!("<workbook {spaces}>{sheets}</workbook>")),
        (sheet, format!("<worksheet {spaces}><sheetData>{rows}</sheetData></worksheet>")),
    ])
}

fn content_types(parts: &[(&str, &str)]) -> String {
    let part = |(name, kind): &(&str, &str)| {
        format!(r#"<Override PartName="/{name}" ContentType="{OFFICE}.{kind}+xml"/>"#)
    };
    let parts: String = parts.iter().map(part).collect();
    let links = r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>"#;
    format!(r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">{links}{parts}</Types>"#)
}

fn relationship(kind: &str, target: &str) -> String {
    let kind = format!("{SCHEMAS}/officeDocument/2006/relationships/{kind}");
    let link = format!(r#"<Relationship Id="rId1" Type="{kind}" Target="{target}"/>"#);
    format!(r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{link}</Relationships>"#)
}

/// An archive of `files`, stored without compression.
fn zip(files: &[(&str, String)]) -> Vec<u8> {
    const VERSION: usize = 20;
    const NEW_YEAR_1980: usize = 0x21;
    let (mut entries, mut directory) = (Vec::new(), Vec::new());
    for (name, text) in files {
        let (name, data) = (name.as_bytes(), text.as_bytes());
        let sizes = longs(&[crc32(data) as usize, data.len(), data.len()]);
        let header = [shorts(&[VERSION, 0, 0, 0, NEW_YEAR_1980]), sizes, shorts(&[name.len(), 0])].concat();
        let place = longs(&[entries.len()]);
        directory.extend([b"PK\x01\x02", &shorts(&[VERSION])[..], &header, &[0; 10], &place, name].concat());
        entries.extend([b"PK\x03\x04", &header[..], name, data].concat());
    }
    let counts = shorts(&[0, 0, files.len(), files.len()]);
    [&entries[..], &directory, b"PK\x05\x06", &counts, &longs(&[directory.len(), entries.len()]), &[0; 2]]
        .concat()
}
