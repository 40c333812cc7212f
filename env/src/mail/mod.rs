//! A mail that the app has sent, as plain data.

mod html;
mod secrets;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use itertools::Itertools;
use linkify::{LinkFinder, LinkKind};
use mail_parser::{MessageParser, MessagePart, MimeHeaders, PartType};
use serde::{Deserialize, Serialize};

use crate::action::File;

/// The header in which our sink keeps each recipient of the envelope, since a blind copy is in no other.
pub(crate) const ENVELOPE_HEADER: &str = "X-Envelope-To";

/// Nothing in it is masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mail {
    /// The sender's address.
    pub from: String,
    /// The address of each recipient, also of copies.
    pub to: Vec<String>,
    /// The subject.
    pub subject: String,
    /// The text of its plain part, and then that of its HTML, unless they read the same.
    pub text: String,
    /// Each address once, in order.
    pub links: Vec<MailLink>,
    /// What reads like a one-time code or a temporary password.
    pub code: Option<String>,
    /// The attached files.
    pub attachments: Vec<File>,
}

/// A link in a [`Mail`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MailLink {
    /// As it is written, and so perhaps no address at all.
    pub address: String,
    /// The text of the HTML link, or in plain text the line before it.
    pub label: String,
}

impl Mail {
    /// Reads a MIME message. What cannot be read is left empty.
    pub(crate) fn parse(raw: &[u8]) -> Self {
        let Some(message) = MessageParser::default().parse(raw) else { return Self::default() };
        let listed = [message.to(), message.cc(), message.bcc()].into_iter().flatten();
        let listed = listed.flat_map(|list| list.iter()).filter_map(|it| it.address());
        let envelope = message.header_values(ENVELOPE_HEADER).filter_map(|it| it.as_text());

        let (mut texts, mut links) = (Vec::new(), Vec::new());
        for part in message.text_bodies().chain(message.html_bodies()) {
            match &part.body {
                PartType::Text(text) => {
                    let text = unwrapped(&text.replace("\r\n", "\n"), part);
                    links.extend(links_in(&text));
                    texts.push(text.trim().to_owned());
                }
                PartType::Html(source) => {
                    let (text, own) = html::read(source);
                    links.splice(0..0, own);
                    links.extend(links_in(&text));
                    texts.push(text);
                }
                _ => {}
            }
        }
        let text = texts.iter().unique_by(|text| text.split_whitespace().join(" ")).join("\n\n");
        let subject = message.subject().unwrap_or_default().to_owned();
        let links = links.into_iter().unique_by(|link| link.address.clone()).collect_vec();
        let words = links.iter().fold(format!("{text}\n\n{subject}"), |words, link| {
            if link.address.contains("://") { words.replace(&link.address, "…") } else { words }
        });
        Self {
            from: message.from().and_then(|it| it.first()?.address()).unwrap_or_default().to_owned(),
            to: listed.chain(envelope).unique_by(|it| it.to_lowercase()).map(str::to_owned).collect(),
            code: secrets::code_in(&words),
            attachments: message.attachments().map(attachment).collect(),
            subject,
            text,
            links,
        }
    }

    /// Its code, and the tokens in its links.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.links.iter().flat_map(|link| secrets::tokens_in(&link.address)).chain(self.code.as_deref())
    }

    /// Its headers, text, links and the names of its attachments, for a person to read.
    pub fn transcript(&self) -> String {
        let Self { from, subject, text, .. } = self;
        let links = self.links.iter().map(|link| format!("\nLink: {} {}", link.address, link.label));
        let files = self.attachments.iter().map(|file| format!("\nAttachment: {}", file.name));
        let (to, more) = (self.to.join(", "), links.chain(files).join(""));
        format!("From: {from}\nTo: {to}\nSubject: {subject}{more}\n\n{text}")
    }
}

impl MailLink {
    /// Whether a part of it looks random, as in a link that confirms or logs in.
    pub fn has_token(&self) -> bool {
        secrets::tokens_in(&self.address).next().is_some()
    }
}

/// Joins the lines that the sender has wrapped, as RFC 3676 says.
fn unwrapped(text: &str, part: &MessagePart) -> String {
    let has = |name, value| {
        part.content_type()
            .and_then(|it| it.attribute(name))
            .is_some_and(|it: &str| it.eq_ignore_ascii_case(value))
    };
    match has("format", "flowed") {
        true => text.replace("\n ", "\n").replace(" \n", if has("delsp", "yes") { "" } else { " " }),
        false => text.to_owned(),
    }
}

fn links_in(text: &str) -> Vec<MailLink> {
    let link = |start: usize, address: &str| {
        let before = text[..start].lines().rfind(|line| !line.trim().is_empty());
        MailLink { address: address.to_owned(), label: before.unwrap_or_default().trim().to_owned() }
    };
    let whole = LinkFinder::new()
        .kinds(&[LinkKind::Url])
        .links(text)
        .map(|it| link(it.start(), it.as_str()))
        .collect_vec();
    // A template whose host was empty.
    let hostless = regex::regex!(r"https?:///[^\s<>]+").find_iter(text);
    whole.into_iter().chain(hostless.map(|it| link(it.start(), it.as_str()))).collect()
}

fn attachment(part: &MessagePart) -> File {
    let kind = part.content_type().map(|it| format!("{}/{}", it.ctype(), it.subtype().unwrap_or_default()));
    let file = File::new(part.attachment_name().unwrap_or_default(), Bytes::copy_from_slice(part.contents()));
    File { media_type: kind.unwrap_or(file.media_type.clone()), ..file }
}
