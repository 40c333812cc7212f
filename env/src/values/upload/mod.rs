//! Small, valid files for a file input's `accept`.

mod documents;
mod media;

use image::ImageFormat::{Gif, Ico, Jpeg, Png, WebP};

use crate::action::File;

/// A file of the first type in `accept` that can be made. If none can, it is text under the first
/// extension listed, and if nothing is listed, a PNG.
pub(crate) fn upload(accept: &str) -> File {
    let accept = accept.to_ascii_lowercase();
    let wanted: Vec<_> = accept.split([',', ' ', ';']).filter(|token| !token.is_empty()).collect();
    let known = wanted.iter().chain(wanted.is_empty().then_some(&"*/*")).find_map(|token| {
        SAMPLES.iter().find_map(|sample| Some((sample.extension_for(token)?, (sample.make)())))
    });
    let (extension, bytes) = known.unwrap_or_else(|| {
        let plain = |extension: &&str| {
            (1..=16).contains(&extension.len())
                && extension.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'.')
        };
        let extension = wanted.iter().filter_map(|token| token.strip_prefix('.')).find(plain);
        (extension.unwrap_or("txt"), TEXT.into())
    });
    let sample = SAMPLES.iter().find(|sample| sample.extensions.contains(&extension));
    let media_type = sample.map_or("", |sample| sample.media_types[0]);
    File { name: format!("test.{extension}"), media_type: media_type.into(), bytes: bytes.into() }
}

/// The file that is uploaded for one type.
#[derive(Debug, Clone)]
pub struct Sample {
    /// The type's extensions, the usual one first.
    pub extensions: Names,
    /// Its media types, the usual one first.
    pub media_types: Names,
    /// Makes a small, valid file.
    pub make: fn() -> Vec<u8>,
}

const TEXT: &str = "This is a test file.\n";
const SVG: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" width="256" height="256">
<rect width="256" height="256" fill="#ccc"/><text x="100" y="132">Test</text></svg>"##;
const CALENDAR: &str = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//domgym//test//EN\r\nBEGIN:VEVENT\r\n\
    UID:test@example.com\r\nDTSTAMP:20300101T000000Z\r\nDTSTART:20300101T090000Z\r\nSUMMARY:Test\r\n\
    END:VEVENT\r\nEND:VCALENDAR\r\n";

/// Every type that can be uploaded. For a wildcard such as `image/*`, the first of its kind is taken.
pub const SAMPLES: &[Sample] = &[
    sample(&["png"], &["image/png", "image/x-png"], || media::picture(Png)),
    sample(&["jpg", "jpeg"], &["image/jpeg", "image/jpg"], || media::picture(Jpeg)),
    sample(&["gif"], &["image/gif"], || media::picture(Gif)),
    sample(&["webp"], &["image/webp"], || media::picture(WebP)),
    sample(&["ico"], &["image/x-icon", "image/vnd.microsoft.icon"], || media::picture(Ico)),
    sample(&["svg"], &["image/svg+xml"], || SVG.into()),
    sample(&["wav"], &["audio/wav", "audio/x-wav", "audio/wave"], media::wav),
    sample(&["mp3"], &["audio/mpeg", "audio/mp3"], media::mp3),
    sample(&["pdf"], &["application/pdf"], documents::pdf),
    sample(&["zip"], &["application/zip", "application/x-zip-compressed"], documents::archive),
    sample(
        &["docx"],
        &["application/vnd.openxmlformats-officedocument.wordprocessingml.document"],
        documents::docx,
    ),
    sample(
        &["xlsx"],
        &["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"],
        documents::xlsx,
    ),
    sample(&["txt", "text", "log"], &["text/plain"], || TEXT.into()),
    sample(&["csv"], &["text/csv", "application/csv"], || {
        "name,email\r\nTest User,test@example.com\r\n".into()
    }),
    sample(&["tsv"], &["text/tab-separated-values"], || "name\temail\nTest User\ttest@example.com\n".into()),
    sample(&["json"], &["application/json", "text/json"], || "{\"name\": \"Test\"}\n".into()),
    sample(&["xml"], &["application/xml", "text/xml"], || {
        "<?xml version=\"1.0\"?>\n<test>Test</test>\n".into()
    }),
    sample(&["yaml", "yml"], &["application/yaml", "application/x-yaml", "text/yaml"], || {
        "name: Test\n".into()
    }),
    sample(&["md", "markdown"], &["text/markdown"], || "# Test\n\nThis is a test file.\n".into()),
    sample(&["html", "htm"], &["text/html"], || {
        "<!doctype html>\n<title>Test</title>\n<p>This is a test file.</p>\n".into()
    }),
    sample(&["ics"], &["text/calendar"], || CALENDAR.into()),
    sample(&["vcf"], &["text/vcard"], || {
        "BEGIN:VCARD\r\nVERSION:3.0\r\nN:User;Test;;;\r\nFN:Test User\r\nEND:VCARD\r\n".into()
    }),
];

type Names = &'static [&'static str];

const fn sample(extensions: Names, media_types: Names, make: fn() -> Vec<u8>) -> Sample {
    Sample { extensions, media_types, make }
}

impl Sample {
    /// The extension to use, if this type is what one entry of `accept` asks for.
    fn extension_for(&self, token: &str) -> Option<&'static str> {
        let in_group = token
            .strip_suffix('*')
            .is_some_and(|group| matches!(group, "" | "*/") || self.media_types[0].starts_with(group));
        let named = self.extensions.iter().find(|extension| token.rsplit('.').next() == Some(**extension));
        named.or((in_group || self.media_types.contains(&token)).then(|| &self.extensions[0])).copied()
    }
}
