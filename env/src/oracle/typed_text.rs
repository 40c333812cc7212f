//! What the agent has typed. The app is not to blame for an address made from it, and a message that
//! quotes it is the same message whatever it was.

use std::collections::VecDeque;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::address::local_part;
use crate::page::{Page, Signal};
use crate::text::{hash, words};

const MOST_TEXTS: usize = 1024;
/// A shorter text is too easily met by chance.
const SHORTEST: usize = 5;
/// The same for a number that was typed in an earlier episode.
const SHORTEST_NUMBER: usize = 3;
const LONGEST_NAME: usize = 80;
const MOST_LINKS: usize = 1 << 16;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct TypedText {
    /// The latest first. They outlast the episode, as what the app has stored does.
    texts: VecDeque<String>,
    in_episode: usize,
    /// Hashes of the addresses with a number that the app linked to before that number was typed.
    own_links: FxHashSet<u64>,
}

impl TypedText {
    pub fn begin_episode(&mut self) {
        self.in_episode = 0;
    }

    pub fn add(&mut self, text: &str) {
        // Each text is kept once, since the explorer types the same ones again and again.
        if let Some(age) = self.texts.iter().position(|known| known == text.trim()) {
            self.texts.remove(age);
            self.in_episode -= usize::from(age < self.in_episode);
        }
        self.texts.push_front(text.trim().to_owned());
        self.texts.truncate(MOST_TEXTS);
        self.in_episode += 1;
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.texts.iter().any(|text| text.contains(word))
    }

    pub fn note_links(&mut self, page: &Page) {
        for link in page.controls.iter().filter_map(|control| control.href.as_deref()).map(local_part) {
            let is_new = link.contains(|c: char| c.is_ascii_digit()) && !self.own_links.contains(&hash(link));
            if is_new && self.own_links.len() < MOST_LINKS && !self.has_number_in(link) {
                self.own_links.insert(hash(link));
            }
        }
    }

    /// Whether `url` was made from something typed.
    pub fn is_in_address(&self, url: &str) -> bool {
        let address = local_part(url);
        self.has_text_in(address) || (self.has_number_in(address) && !self.own_links.contains(&hash(address)))
    }

    /// An app may pad a number, round it down, or put a word in front, as in `/issue007.html`.
    fn has_number_in(&self, address: &str) -> bool {
        let spelled = words(&percent_decode_str(address).decode_utf8_lossy());
        let is_version = |word: &str| word.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
        let ids = spelled
            .iter()
            .filter(|word| !is_version(word))
            .map(|word| word.trim_start_matches(char::is_alphabetic));
        let ids: Vec<f64> = ids.filter_map(|id| id.parse().ok()).collect();
        let is_id = |(age, text): (usize, &String)| {
            let number = text.trim_start_matches('#').replace(',', "").parse::<f64>();
            let counts = age < self.in_episode || text.len() >= SHORTEST_NUMBER;
            counts
                && number.is_ok_and(|it| ids.contains(&it.abs().trunc()) || ids.contains(&it.abs().round()))
        };
        !ids.is_empty() && self.texts.iter().enumerate().any(is_id)
    }

    /// A short text must be the latest, and a whole part of the address.
    fn has_text_in(&self, address: &str) -> bool {
        // Apps make slugs of what they are given.
        let plain = |text: &str| text.to_lowercase().replace([' ', '+', '_'], "-");
        let address = plain(&percent_decode_str(address).decode_utf8_lossy());
        let is_part = |text: &String| address.split(['/', '?', '=', '&']).any(|part| part == plain(text));
        // Making an address of a text changes or drops its punctuation.
        let spelled = words(&address);
        let has_its_words = |text: &String| {
            let own = words(text);
            own.len() > 1
                && own.concat().len() >= SHORTEST
                && spelled.windows(own.len()).any(|part| part == own)
        };
        let latest = self.texts.front().filter(|_| self.in_episode > 0);
        latest.is_some_and(|text| !text.is_empty() && text.parse::<f64>().is_err() && is_part(text))
            || self.texts.iter().any(|text| text.len() >= SHORTEST && address.contains(&plain(text)))
            || self.texts.iter().any(has_its_words)
    }

    /// The typed texts as the signal spells them, longest first.
    ///
    /// One of an earlier episode counts only as a whole segment of a path, where it names a record.
    pub fn found_in(&self, signal: &Signal) -> Vec<String> {
        let thrown = signal.exception.as_ref().map(|it| format!(" {}", it.message)).unwrap_or_default();
        let reported = format!("{} {}{thrown}", signal.message, local_part(&signal.url));
        let segments: Vec<_> =
            reported.split_whitespace().flat_map(|word| word.split(['/', '?']).skip(1)).collect();
        let spellings = |text: &String| {
            let encoded = utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let kept = [("%2D", "-"), ("%2E", "."), ("%5F", "_")];
            let encoded = kept.iter().fold(encoded, |text, (code, plain)| text.replace(code, plain));
            let slug = |joint| words(text).join(joint);
            [text.clone(), text.replace(' ', "%20"), encoded, slug("-"), slug("_")]
        };
        let is_quoted = |age: usize, text: &String| {
            text.len() >= SHORTEST
                && if age < self.in_episode {
                    reported.contains(text)
                } else {
                    segments.contains(&text.as_str())
                }
        };
        let may_count = |(age, text): &(usize, &String)| {
            text.len() >= SHORTEST && (*age < self.in_episode || text.len() <= LONGEST_NAME)
        };
        let long = self.texts.iter().enumerate().filter(may_count);
        let mut found: Vec<_> = long
            .flat_map(|(age, text)| spellings(text).into_iter().filter(move |it| is_quoted(age, it)))
            .collect();
        found.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        found.dedup();
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_is_found_in_a_message_as_a_slug_too() {
        let mut typed = TypedText::default();
        ["Test Page", "!!!!!"].into_iter().for_each(|text| typed.add(text));
        let signal = |message| Signal::new(crate::SignalKind::ServerError, message, "", "");
        assert_eq!(typed.found_in(&signal("POST /test-page/import answered 500")), ["test-page"]);
        typed.begin_episode();
        assert_eq!(typed.found_in(&signal("POST /test-page/import: no Test Page")), ["test-page"]);
    }

    #[test]
    fn a_typed_number_is_known_unless_the_app_linked_to_it_before() {
        let mut typed = TypedText::default();
        let link = crate::Control { href: Some("http://a/help/7".into()), ..Default::default() };
        typed.note_links(&Page { controls: vec![link], ..Page::default() });
        ["7", "2", "41.5", "a note"].into_iter().for_each(|text| typed.add(text));
        let known = |path: &&str| typed.is_in_address(&format!("http://a{path}"));
        assert!(["/ticket/7", "/issue007.html", "/find?n=7&x=y", "/#/orders/41"].iter().all(known));
        assert!(!["/help/7", "/ticket/17", "/api/v2/orders", "/commit/a7f7"].iter().any(known));
    }

    #[test]
    fn an_address_made_from_typed_text_is_known() {
        let mut typed = TypedText::default();
        [r"Test's a \ b 100%", "Test Page", "7"].into_iter().for_each(|text| typed.add(text));
        let known = |typed: &TypedText, path: &str| typed.is_in_address(&format!("http://a{path}"));
        for path in [
            "/wiki/test_page",
            "/find?q=Test+Page",
            "/Test%20Page",
            "/ticket/7",
            "/img/Test's%20a%20/%20b%20100",
        ] {
            assert!(known(&typed, path), "{path}");
        }
        assert!(!known(&typed, "/ticket/17") && !known(&typed, "/test"));
        typed.begin_episode();
        assert!(known(&typed, "/wiki/test_page") && !known(&typed, "/ticket/7"));
    }
}
