//! Reads a page and its requests as a list of items, in words that do not depend on where a build is served.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use domgym_env::network::Call;
use domgym_env::text::{fold_variable_parts, shorten};
use domgym_env::{Control, Flag, MASK, NodeKind, Page, Role, Secrets, address_shape, local_part};
use itertools::Itertools;
use regex::regex;
use rustc_hash::FxBuildHasher;
use serde_json::Value;
use url::form_urlencoded;

use super::format::Kind;

/// The token that stands for any value.
pub const WILDCARD: &str = "…";
const ADDRESS_LENGTH: usize = 300;
/// Each build has files of other names, and the browser's cache decides which are fetched.
const ASSETS: [&str; 19] = [
    "js", "mjs", "css", "map", "wasm", "png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "woff",
    "woff2", "ttf", "otf", "mp4", "webm",
];

/// A run of text, a control or a request.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Item {
    pub kind: Kind,
    pub text: String,
    /// What tells a bare number from the others on its page: its column, or else the text before it.
    pub label: u64,
    /// If it is in a row of a list or table, a number shared by its like in the other rows.
    pub column: Option<u64>,
}

/// Where a build is served.
#[derive(Debug, Clone, Default)]
pub struct Site {
    /// Such as `localhost:3000`.
    authority: String,
    /// The part of the start page's path that the other build's lacks, if both are below the root.
    prefix: String,
}

impl Site {
    /// The build that starts at `url`, where the other starts at `other`.
    pub fn new(url: &str, other: &str) -> Self {
        let origin = &url[..url.len() - local_part(url).len()];
        let authority = origin.split_once("://").map_or(origin, |(_, rest)| rest).to_owned();
        let segments = |url| path_of(local_part(url)).trim_end_matches('/').split('/').collect_vec();
        let (mut own, mut others) = (segments(url), segments(other));
        while !own.is_empty() && own.last() == others.last() {
            own.pop();
            others.pop();
        }
        Self { authority, prefix: own.join("/") }
    }

    /// `url` without the origin and the prefix, if it is an address of this build.
    pub fn relative(&self, url: &str) -> String {
        let local = match url.split_once("://").and_then(|(_, rest)| rest.strip_prefix(&self.authority)) {
            Some(local) if local.starts_with('/') => local,
            _ => url,
        };
        match self.after_prefix(local) {
            Some(rest) if !rest.starts_with('/') => format!("/{rest}"),
            rest => rest.unwrap_or(local).to_owned(),
        }
    }

    /// The address on this build of what is at the path `address` on `other`.
    pub fn address_of(&self, address: &str, other: &Self) -> String {
        match other.after_prefix(address).map(|rest| format!("{}{rest}", self.prefix)) {
            Some(own) if own.starts_with('/') => own,
            Some(own) => format!("/{own}"),
            None => address.to_owned(),
        }
    }

    /// The page's route, with its status if that is an error.
    pub fn route(&self, page: &Page) -> String {
        let address = self.relative(&page.url);
        let route = address_shape(&regex!(r"\?[^#]*").replace_all(&address, ""));
        let status = page.status.filter(|status| *status >= 400).map(|status| format!(" ({status})"));
        route + &status.unwrap_or_default()
    }

    /// What `page` shows, in document order, each with the index of its node if it has one.
    pub fn read(&self, page: &Page) -> Vec<(Item, Option<usize>)> {
        let mut items = Vec::new();
        if !page.title.is_empty() {
            items.push((Item::new(Kind::Text, format!("Title: {}", self.anonymous(&page.title))), None));
        }
        let mut label = 0;
        for (index, node) in page.content.iter().enumerate() {
            let around = std::iter::successors(Some(node), |node| page.content.get(node.parent?));
            let is_in = |kinds: &[NodeKind]| around.clone().any(|it| kinds.contains(&it.kind));
            let is_in_row = is_in(&[NodeKind::Row, NodeKind::Item]) && !is_in(&[NodeKind::Navigation]);
            let column = is_in_row.then(|| hash(around.clone().find_map(|it| Some(it.cell?.column))));
            let control = node.control.and_then(|control| page.controls.get(control));
            let text = (!node.text.is_empty()).then(|| (Kind::Text, node.text.clone()));
            let parts = control.into_iter().flat_map(|control| self.describe(control));
            for (kind, text) in parts.map(|text| (Kind::Control, text)).chain(text) {
                let item = Item { kind, text: self.anonymous(&text), label: column.unwrap_or(label), column };
                items.push((item, Some(index)));
                label = hash(fold_variable_parts(&text));
            }
        }
        // A toast may have gone by the end of the step.
        let gone = page.notices.iter().filter(|notice| !page.text.contains(*notice));
        items.extend(gone.map(|notice| (Item::new(Kind::Text, self.anonymous(notice)), None)));
        items
    }

    /// The requests of one step, sorted, since chance orders their answers.
    pub fn requests(&self, calls: &[Call], secrets: &Secrets) -> Vec<Item> {
        let mut counts = BTreeMap::new();
        for call in calls {
            let extension = path_of(&call.url).rsplit_once('.').map_or("", |(_, extension)| extension);
            if extension == "ico" || (ASSETS.contains(&extension) && call.status < 400) {
                continue;
            }
            let address = shorten(&secrets.masked_document(&self.relative(&call.url)), ADDRESS_LENGTH);
            let fields = fields_of(&call.request);
            let body = if fields.is_empty() { fields } else { format!(" {{{}}}", secrets.masked(&fields)) };
            // Whether the browser has a copy is chance too.
            let status = if call.status == 304 { 200 } else { call.status };
            let count = counts.entry(format!("{} {address}{body} → {status}", call.method)).or_insert(0);
            // Polling repeats a read as often as time allows.
            *count += usize::from(call.method != "GET");
        }
        let repeats = |count| if count > 1 { format!(", {count} times") } else { String::new() };
        let item =
            |(text, count): (String, _)| Item::new(Kind::Request, self.anonymous(&(text + &repeats(count))));
        counts.into_iter().map(item).collect()
    }

    /// The control, and then each of its options.
    fn describe(&self, control: &Control) -> Vec<String> {
        // Whether a part scrolls depends on the length of its data.
        if control.role == Role::Pane {
            return Vec::new();
        }
        let name = format!("{} \"{}\"", control.role.name(), control.name);
        let target = control.href.as_ref().filter(|_| control.role == Role::Link);
        let target = target.map(|href| format!(" to {}", shorten(&self.relative(href), ADDRESS_LENGTH)));
        let value = (!control.value.is_empty()).then(|| format!(" holding \"{}\"", control.value));
        let flags = [Flag::Disabled, Flag::Required, Flag::Checked, Flag::Invalid];
        let flags =
            flags.into_iter().filter(|flag| control.is(*flag)).map(|flag| format!(", {}", flag.name()));
        let whole = [name.clone()].into_iter().chain(target).chain(value).chain(flags).collect();
        let options = control.options.iter().map(|option| format!("option \"{}\" of {name}", option.text));
        [whole].into_iter().chain(options).collect()
    }

    /// `text` with a wildcard for this build's host and port, also where they are escaped in a query.
    fn anonymous(&self, text: &str) -> String {
        if self.authority.is_empty() {
            return text.to_owned();
        }
        text.replace(&self.authority, WILDCARD).replace(&self.authority.replace(':', "%3A"), WILDCARD)
    }

    fn after_prefix<'a>(&self, local: &'a str) -> Option<&'a str> {
        let rest = local.strip_prefix(&self.prefix).filter(|_| local.starts_with('/'))?;
        (rest.is_empty() || rest.starts_with(['/', '?', '#'])).then_some(rest)
    }
}

impl Item {
    pub fn new(kind: Kind, text: String) -> Self {
        Self { kind, text, label: 0, column: None }
    }
}

/// The words, numbers and signs of `text`. What is made anew for each copy of an app is a wildcard.
pub fn tokens(text: &str) -> Vec<String> {
    let generated = regex!(
        r"(?xi)
        [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
        | [0-9]{1,2}(?::|%3A)[0-9]{2}(?::|%3A)[0-9]{2}(?:\.[0-9]+)?(?:\s?[ap]m)?
        | (?:[0-9]+|(?-u:\b)(?:an?|one|a\ few|less\ than\ an?))\ ?(?:s|sec|second|m|min|minute|h|hour)s?\ ago
        | just\ now"
    );
    let text = generated.replace_all(&text.replace(MASK, WILDCARD), WILDCARD).into_owned();
    let tokens = regex!(r"%[0-9A-F]{2}|[\w-]+(?:[.,:][0-9]+)*|\S").find_iter(&text);
    tokens
        .map(|token| if is_generated(token.as_str()) { WILDCARD } else { token.as_str() }.to_owned())
        .collect()
}

pub fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Whether `token` reads like a hash, a key or a timestamp. No word changes so often between letters and digits,
/// or between cases.
fn is_generated(token: &str) -> bool {
    let pairs = || token.chars().filter(char::is_ascii_alphanumeric).tuple_windows::<(_, _)>();
    let digits = pairs().filter(|(a, b)| a.is_ascii_digit() != b.is_ascii_digit()).count();
    let capitals = pairs().filter(|(a, b)| a.is_ascii_lowercase() && b.is_ascii_uppercase()).count();
    let is_hex = token.chars().all(|c| c.is_ascii_hexdigit()) && token.contains(|c: char| c.is_ascii_digit());
    let is_hash = is_hex && (digits > 0 || token.len() >= 10);
    token.len() >= 8 && (is_hash || digits >= 3 || (digits + capitals >= 4 && token.len() >= 12))
}

fn path_of(address: &str) -> &str {
    address.split(['?', '#']).next().unwrap_or_default()
}

/// The names in a request's body. Their values are left out, since they may be secrets.
fn fields_of(body: &str) -> String {
    let names: Vec<String> = match serde_json::from_str(body) {
        Ok(Value::Object(fields)) => match fields.get("operationName").and_then(Value::as_str) {
            Some(operation) => vec![operation.to_owned()],
            None => fields.keys().cloned().collect(),
        },
        Err(_) if regex!(r"^[^\s=&]+=[^\s&]*(?:&\S*)?$").is_match(body) => {
            form_urlencoded::parse(body.as_bytes()).map(|(name, _)| name.into_owned()).collect()
        }
        _ => Vec::new(),
    };
    shorten(&names.iter().map(|name| fold_variable_parts(name)).sorted().dedup().join(", "), ADDRESS_LENGTH)
}
