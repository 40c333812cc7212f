//! What the agent has typed. The app is not to blame for an address made from it, and a message that
//! quotes it is the same message whatever it was.

use std::collections::VecDeque;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::identity::local_part;
use crate::text::words;

const MOST_TEXTS: usize = 1024;
/// A shorter text is too easily met by chance.
const SHORTEST: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Typed {
    /// The latest first. They outlast the episode, as what the app has stored does.
    texts: VecDeque<String>,
    in_episode: usize,
}

impl Typed {
    pub fn begin_episode(&mut self) {
        self.in_episode = 0;
    }

    pub fn add(&mut self, text: &str) {
        self.texts.push_front(text.trim().to_owned());
        self.texts.truncate(MOST_TEXTS);
        self.in_episode += 1;
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.texts.iter().any(|text| text.contains(word))
    }

    /// Whether `url` holds a typed text. A short one must be the latest, and a whole part of the address.
    pub fn is_in_address(&self, url: &str) -> bool {
        // Apps make slugs of what they are given.
        let plain = |text: &str| text.to_lowercase().replace([' ', '+', '_'], "-");
        let address = plain(&percent_decode_str(local_part(url)).decode_utf8_lossy());
        let is_part = |text: &String| address.split(['/', '?', '=', '&']).any(|part| part == plain(text));
        // Making an address of a text changes or drops its punctuation.
        let spelled = words(&address);
        let has_its_words = |text: &String| {
            let own = words(text);
            own.len() > 1
                && own.concat().len() >= SHORTEST
                && spelled.windows(own.len()).any(|part| part == own)
        };
        self.of_episode().take(1).any(|text| !text.is_empty() && is_part(text))
            || self.texts.iter().any(|text| text.len() >= SHORTEST && address.contains(&plain(text)))
            || self.texts.iter().any(has_its_words)
    }

    /// The texts of this episode as `message` spells them, longest first.
    pub fn found_in(&self, message: &str) -> Vec<String> {
        let spellings = |text: &String| {
            let encoded = utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let kept = [("%2D", "-"), ("%2E", "."), ("%5F", "_")];
            let encoded = kept.iter().fold(encoded, |text, (code, plain)| text.replace(code, plain));
            let slug = |joint| words(text).join(joint);
            [text.clone(), text.replace(' ', "%20"), encoded, slug("-"), slug("_")]
        };
        let long = self.of_episode().filter(|text| text.len() >= SHORTEST);
        let mut found: Vec<_> = long
            .flat_map(spellings)
            .filter(|text| text.len() >= SHORTEST && message.contains(text))
            .collect();
        found.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        found.dedup();
        found
    }

    fn of_episode(&self) -> impl Iterator<Item = &String> {
        self.texts.iter().take(self.in_episode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_is_found_in_a_message_as_a_slug_too() {
        let mut typed = Typed::default();
        ["Test Page", "!!!!!"].into_iter().for_each(|text| typed.add(text));
        assert_eq!(typed.found_in("POST /test-page/import answered 500"), ["test-page"]);
    }

    #[test]
    fn an_address_made_from_typed_text_is_known() {
        let mut typed = Typed::default();
        [r"Test's a \ b 100%", "Test Page", "7"].into_iter().for_each(|text| typed.add(text));
        let known = |typed: &Typed, path: &str| typed.is_in_address(&format!("http://a{path}"));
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
