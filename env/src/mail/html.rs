//! The text and the links of a mail's HTML.

use ego_tree::iter::Edge;
use itertools::Itertools;
use scraper::{ElementRef, Html, Node};

use super::MailLink;

const UNSHOWN: [&str; 4] = ["head", "script", "style", "template"];
const INLINE: [&str; 11] = ["a", "b", "code", "em", "font", "i", "small", "span", "strong", "tt", "u"];

pub(super) fn read(source: &str) -> (String, Vec<MailLink>) {
    let (mut text, mut links, mut unshown) = (String::new(), Vec::new(), 0);
    for edge in Html::parse_document(source).tree.root().traverse() {
        let (Edge::Open(node) | Edge::Close(node)) = edge;
        let opens = matches!(edge, Edge::Open(_));
        match node.value() {
            Node::Element(element) if UNSHOWN.contains(&element.name()) => {
                unshown += if opens { 1 } else { -1 }
            }
            Node::Element(element) if !INLINE.contains(&element.name()) => text.push('\n'),
            Node::Element(element) if opens && element.name() == "a" => {
                let label = ElementRef::wrap(node).iter().flat_map(ElementRef::text).join("");
                let label = label.split_whitespace().join(" ");
                links
                    .extend(element.attr("href").map(|href| MailLink { address: href.trim().into(), label }));
            }
            Node::Text(words) if opens && unshown == 0 => {
                // A style may put an inline element, such as that of a code, on a line of its own.
                if text.ends_with(|c: char| c.is_ascii_digit())
                    && words.starts_with(char::is_uppercase)
                    && words.contains(' ')
                {
                    text.push(' ');
                }
                text += &words.replace('\n', " ");
            }
            _ => {}
        }
    }
    let lines = text.lines().map(|line| line.split_whitespace().join(" "));
    let text = lines.filter(|line| !line.is_empty()).join("\n");
    // A code may have a cell for each digit.
    let joined = |digits: &regex::Captures| digits[0].replace('\n', "");
    (regex::regex!(r"(?m)^\d(?:\n\d){3,7}$").replace_all(&text, joined).into_owned(), links)
}
