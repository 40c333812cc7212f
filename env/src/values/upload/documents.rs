//! A PDF, a ZIP archive, and the Word and Excel files that are built on ZIP.

use std::io::{Cursor, Write};

use pdf_writer::{Content, Name, Pdf, Rect, Ref, Str};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use super::TEXT;

const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const OFFICE: &str = "application/vnd.openxmlformats-officedocument";

pub(super) fn pdf() -> Vec<u8> {
    let [catalog, pages, page, contents, font] = [1, 2, 3, 4, 5].map(Ref::new);
    let (mut pdf, mut drawing, font_name) = (Pdf::new(), Content::new(), Name(b"F1"));
    drawing.begin_text().set_font(font_name, 24.0).next_line(72.0, 720.0);
    drawing.show(Str(b"This is a test file.")).end_text();
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1).media_box(Rect::new(0.0, 0.0, 595.0, 842.0));
    pdf.page(page).parent(pages).contents(contents).resources().fonts().pair(font_name, font);
    pdf.stream(contents, &drawing.finish());
    pdf.type1_font(font).base_font(Name(b"Helvetica"));
    pdf.finish()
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
    // A fixed date keeps the bytes the same on every run.
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    let write = || {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in files {
            archive.start_file(*name, options.compression_method(CompressionMethod::Stored))?;
            archive.write_all(text.as_bytes())?;
        }
        archive.finish()
    };
    write().expect("memory takes any write").into_inner()
}
