//! Groups addresses into routes, such as `GET /items/{id}`.

use std::collections::{BTreeMap, BTreeSet};

use domgym_env::text::fold_address;
use domgym_env::{COMMAND_KEYS, local_part, tags_in};
use itertools::Itertools;
use regex::regex;

/// A folder with more entries than this holds records that have names, such as a wiki's pages.
const MOST_FIXED: usize = 25;
/// The same for the root, which has an app's sections.
const MOST_SECTIONS: usize = 60;
const VARIABLE: &str = "{id}";

/// The folders whose entries are all one route.
#[derive(Debug, Clone, Default)]
pub struct Routes(BTreeSet<Vec<String>>);

impl Routes {
    pub fn learn<'a>(addresses: impl Iterator<Item = &'a str>) -> Self {
        let mut paths = addresses.map(segments).unique().collect_vec();
        let mut folders = BTreeSet::new();
        for depth in 1..paths.iter().map(Vec::len).max().unwrap_or_default() {
            let mut entries = BTreeMap::<&[String], BTreeSet<&String>>::new();
            for path in paths.iter().filter(|path| path.len() > depth) {
                entries.entry(&path[..depth]).or_default().insert(&path[depth]);
            }
            let most = if depth == 1 { MOST_SECTIONS } else { MOST_FIXED };
            folders.extend(entries.into_iter().filter(|(_, it)| it.len() > most).map(|(it, _)| it.to_vec()));
            paths.iter_mut().for_each(|path| fold(path, depth, &folders));
        }
        Self(folders)
    }

    /// Of the query it keeps what selects a page, such as `do=edit`.
    pub fn name(&self, method: &str, address: &str) -> String {
        let mut path = segments(address);
        (1..path.len()).for_each(|depth| fold(&mut path, depth, &self.0));
        format!("{method} {}{}", path.join("/"), commands(address))
    }
}

/// Such as `?do=edit`, or nothing.
pub fn commands(address: &str) -> String {
    let query = address.split('#').next().unwrap_or_default().split_once('?').unwrap_or_default().1;
    let is_command = |pair: &&str| {
        pair.split_once('=').is_some_and(|(key, value)| {
            COMMAND_KEYS.contains(&key) && regex!(r"^[A-Za-z_./-]+$").is_match(value)
        })
    };
    let pairs = query.split('&').filter(is_command).sorted().join("&");
    if pairs.is_empty() { pairs } else { format!("?{pairs}") }
}

pub fn path_of(address: &str) -> &str {
    let local = if address.starts_with('/') { address } else { local_part(address) };
    local.split(['?', '#']).next().unwrap_or_default()
}

fn segments(address: &str) -> Vec<String> {
    let folded = |segment: &str| match fold_address(segment) {
        _ if regex!(r"^v\d$").is_match(segment) => segment.to_owned(),
        _ if tags_in(segment).next().is_some() => VARIABLE.to_owned(),
        // As in `issue12`, whose letters name the kind of record.
        _ if regex!(r"^[a-z]{3,}\d+$").is_match(segment) => {
            segment.trim_end_matches(char::is_numeric).to_owned() + VARIABLE
        }
        folded if folded.contains('#') => VARIABLE.to_owned(),
        folded => folded,
    };
    path_of(address).split('/').map(folded).collect()
}

fn fold(path: &mut [String], depth: usize, folders: &BTreeSet<Vec<String>>) {
    if path.get(depth).is_some_and(|it| !it.is_empty()) && folders.contains(&path[..depth]) {
        VARIABLE.clone_into(&mut path[depth]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_many_names_are_one_route() {
        let pages = ('a'..='z').map(|letter| format!("/wiki/{letter}page/history")).collect_vec();
        let routes = Routes::learn(pages.iter().map(String::as_str).chain(["/help/intro", "/help/faq"]));
        for (address, name) in [
            ("http://localhost:3000/api/v1/items/17/?sort=name#top", "/api/v1/items/{id}/"),
            ("/wiki/Other/history", "/wiki/{id}/history"),
            ("/help/faq", "/help/faq"),
            ("/shop/blue-kettle_12", "/shop/{id}"),
            ("/issue12", "/issue{id}"),
            ("/notes/Zqbakote", "/notes/{id}"),
            ("/doku.php?id=start&do=edit&page=2", "/doku.php?do=edit"),
        ] {
            assert_eq!(routes.name("GET", address), format!("GET {name}"));
        }
    }
}
