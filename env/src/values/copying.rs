//! Values that are read from the page: the name that confirms a deletion, or a code that it shows.

use itertools::Itertools;

use super::meaning::Meaning;
use super::{expression, field_of};
use crate::page::{Control, Node, NodeKind, Page, Role};
use crate::secrets::MASK;

/// A shorter text says too little about its own form to be found again by it.
const SHORTEST_CODE: usize = 4;
const MOST_NAMES: usize = 4;

patterns! { expression:
    /// The group that matches holds what is to be typed, or words that describe it.
    INSTRUCTION = concat!(
        r"(?i)\b(?:re-?)?(?:type|enter|input|write)(?: in)?:? ((?:[^.!?]|[.!?][^ ]){1,100}?),?",
        r"(?: below| here| in the (?:\w+ ){0,2}(?:field|box)(?: below)?)? to (?:confirm|continue|proceed|delete)",
        r#"|\b(?:confirm|continue|proceed)\b[^.!?]{0,60}?\b(?:typ|enter)(?:e|ing)?:? "#,
        r#"((?:the|your|its|this) [^.!?]{1,80}|["“'‘`][^"”'’`]{1,80}.|[^ ]+)"#,
        r"|输入 ?([^，。]{1,60}?) ?[以来]?(?:确认|继续)"
    );
    QUOTATION = r#"(?:^|[^A-Za-z0-9])["“'‘`«「(（] ?([^"”'’`»」)）]{1,80}?) ?["”'’`»」)）]"#;
    INTRODUCED = r"(?i)^the (?:word|text|phrase|following):? (.+)";
    DESCRIPTION = concat!(
        r"(?i)^(?:the|your|its|this|an?) |(?:^| )(?:name|title|password|e-?mail|address|code|username|number|pin|it)$",
        r"|名称|名字|密码|验证码|邮箱"
    );
    OF_A_NAME = r"(?i)\b(?:name|title|slug)\b|名称|名字";
    WANTS_CODE = r"(?i)coupon|promo|voucher|discount|invit|referral|(?:access|the|this) code|^code\W*$|[优邀兑][惠请换]码";
    WANTS_MAILED_CODE = r"(?i)^\W*(?:enter )?(?:the |your )?(?:(?:activation|security|log-?in|sign-in|reset|invit\w+|access|e-?mail|\w+-digit) )?(?:code|token)\W*$";
    CODE = r#"(?:\b(?i:code|pin|otp|coupon)\b(?: is)?|码[是为]?)[:： ]*["“]?([A-Z0-9][A-Z0-9-]{2,22}[A-Z0-9])\b"#;
}

/// What the page asks to have copied into `control`, the likeliest first.
pub(super) fn asked_for(page: &Page, control: &Control) -> Vec<String> {
    let meaning = Meaning::of(control);
    let texts = if meaning == Meaning::OneTimeCode || WANTS_CODE.is_match(&control.name) {
        CODE.captures_iter(&page.text).filter_map(|found| Some(found.get(1)?.as_str())).collect()
    } else {
        Vec::new()
    };
    let texts = match texts {
        none if none.is_empty() && !control.is_password() => confirmations(page, control),
        codes => codes,
    };
    let room = field_of(control).max_length.unwrap_or(usize::MAX);
    let usable = texts.into_iter().filter(|text| !text.is_empty() && !text.contains(MASK));
    usable.filter(|text| text.chars().count() <= room).unique().take(MOST_NAMES).map(str::to_owned).collect()
}

/// Whether `control` is a field for a code that may have been sent by mail.
pub(crate) fn takes_mailed_code(control: &Control) -> bool {
    control.role == Role::Textbox
        && (Meaning::of(control) == Meaning::OneTimeCode || WANTS_MAILED_CODE.is_match(&control.name))
}

/// Whether `control` is a field in which a text of the page must be typed to confirm something.
pub(crate) fn asks_to_confirm(page: &Page, control: &Control) -> bool {
    control.role == Role::Textbox && !confirmations(page, control).is_empty()
}

/// What stands in the place of `recorded`, which was copied from the page, if that no longer shows it.
pub(super) fn successor(page: &Page, control: &Control, recorded: &str) -> Option<String> {
    if page.text.contains(recorded) || page.controls.iter().any(|other| other.value == recorded) {
        return None;
    }
    let is_code = |text: &str| text.len() >= SHORTEST_CODE && text.contains(|c: char| c.is_ascii_digit());
    let form = |text: &str| {
        let places: String = text.chars().map(|c| if c.is_alphanumeric() { 'x' } else { c }).collect();
        (places, text.contains(char::is_lowercase))
    };
    let alike = || {
        let values = page.controls.iter().filter(|other| other.id != control.id).map(|it| it.value.as_str());
        let words = page.text.split(' ').map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
        let wanted = Some(recorded).filter(|recorded| is_code(recorded)).map(form)?;
        let found = words.chain(values).filter(|word| is_code(word) && form(word) == wanted);
        found.unique().exactly_one().ok().map(str::to_owned)
    };
    asked_for(page, control).into_iter().next().or_else(alike)
}

/// The texts in the rows of tables and lists, which is what a search looks through.
pub(super) fn listed_texts(page: &Page) -> impl Iterator<Item = &str> {
    let is_listed = |node: &&Node| {
        lineage(page, node).any(|it| matches!(it.kind, NodeKind::Row | NodeKind::Item))
            && !lineage(page, node)
                .any(|it| it.kind == NodeKind::Navigation || it.cell.is_some_and(|cell| cell.header))
    };
    page.content.iter().filter(is_listed).filter_map(|node| match node.control {
        None => Some(node.text.as_str()),
        Some(index) => page.controls.get(index).filter(|it| it.role == Role::Link).map(|it| it.name.as_str()),
    })
}

/// What an instruction such as "Type harbour-site to confirm" may mean.
fn confirmations<'a>(page: &'a Page, control: &'a Control) -> Vec<&'a str> {
    let field = field_of(control);
    // The page's text does not say which field it speaks of, so there must be only one.
    let is_rival = |other: &Control| {
        other.role == Role::Textbox
            && other.id != control.id
            && (other.overlay, other.form) == (control.overlay, control.form)
            && other.usable()
    };
    let is_alone = !page.controls.iter().any(is_rival) && Meaning::of(control) != Meaning::Search;
    let own = [&control.name, &field.placeholder, &field.message];
    let mut sources = own.into_iter().chain(is_alone.then_some(&page.text));
    let found = sources.find_map(|text| INSTRUCTION.captures_iter(text).last());
    let Some((whole, phrase)) =
        found.and_then(|found| Some((found.get(0)?, found.iter().skip(1).flatten().next()?)))
    else {
        return Vec::new();
    };
    let phrase = phrase.as_str().trim_end_matches(['.', ',', ':']);
    // "Enter amount to continue" names what to enter, and "Enter DELETE to continue" spells it out.
    let is_literal = matches!(field.kind.as_str(), "text" | "")
        && Meaning::of(control) != Meaning::OneTimeCode
        && (phrase.contains(|c: char| !c.is_lowercase() && c != ' ')
            || control.stressed.iter().any(|it| it == phrase)
            || whole.as_str().to_lowercase().starts_with("type"));
    let introduced = || Some(INTRODUCED.captures(phrase)?.get(1)?.as_str());
    match quotations(phrase).next().or_else(introduced) {
        Some(literal) => vec![literal],
        None if is_literal && !DESCRIPTION.is_match(phrase) => vec![phrase],
        None if OF_A_NAME.is_match(phrase) && !phrase.starts_with("your name") => names(page, control),
        None => Vec::new(),
    }
}

/// The texts that may name what a dialog is about: those that it stresses or quotes, and the page's headings.
fn names<'a>(page: &'a Page, control: &'a Control) -> Vec<&'a str> {
    let in_dialog = |node: &Node| lineage(page, node).any(|it| it.kind == NodeKind::Dialog);
    let has_dialog = control.overlay.is_some() && page.content.iter().any(|it| it.kind == NodeKind::Dialog);
    let near = page.content.iter().filter(|node| node.control.is_none() && (!has_dialog || in_dialog(node)));
    let is_stressed = |node: &&Node| node.kind != NodeKind::Heading && node.looks.is_some_and(|it| it.bold);
    // Secrets are masked in the page's text, so one that is stressed is not found there.
    let inline = control.stressed.iter().filter(|text| page.text.contains(*text));
    let stressed = inline.chain(near.clone().filter(is_stressed).map(|node| &node.text)).map(String::as_str);
    let quoted = near.map(|node| &node.text).chain([&control.context]).flat_map(|text| quotations(text));
    let placeholder = Some(field_of(control).placeholder.as_str()).filter(|text| page.text.contains(text));
    let headings = page.content.iter().filter(|node| node.kind == NodeKind::Heading && !in_dialog(node));
    stressed.chain(quoted).chain(placeholder).chain(headings.map(|node| node.text.as_str())).collect()
}

fn quotations(text: &str) -> impl Iterator<Item = &str> {
    QUOTATION.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// `node`, and then the nodes that hold it.
fn lineage<'a>(page: &'a Page, node: &'a Node) -> impl Iterator<Item = &'a Node> {
    std::iter::successors(Some(node), |node| page.content.get(node.parent?))
}
