//! Evidence in the app's mail.

use domgym_env::locator::shows;
use domgym_env::text::quote;
use domgym_env::{Mail, MailLink, Scope};
use url::Url;
use wildmatch::WildMatch;

use crate::assertions::{Field, Scalar};
use crate::text::joined;

const MOST_LISTED: usize = 5;

/// `recipient` may have `*` for any text.
pub fn is_wanted(mail: &Mail, recipient: &str, subject: Option<&str>) -> bool {
    let pattern = WildMatch::new_case_insensitive(recipient.trim());
    mail.to.iter().any(|to| pattern.matches(to))
        && subject.is_none_or(|subject| shows(&mail.subject, subject))
}

/// Why none of `mails` is the one.
pub fn nothing_among<'a>(mails: impl Iterator<Item = &'a Mail>) -> String {
    let listed =
        mails.take(MOST_LISTED).map(|mail| format!("{} to {}", quote(&mail.subject), mail.to.join(", ")));
    match joined(listed, "; ") {
        listed if listed.is_empty() => "no mail has come".into(),
        listed => format!("no such mail has come, only {listed}"),
    }
}

/// `link` is some of the label or the address of the link that is meant.
pub fn fields(mails: &[&Mail], link: Option<&str>, scope: &Scope) -> Vec<Field> {
    let field = |name: &str, values: &dyn Fn(&Mail) -> Vec<String>| Field {
        name: name.into(),
        values: mails.iter().flat_map(|mail| values(mail)).map(Scalar::text).collect(),
    };
    vec![
        field("text", &|mail| vec![mail.text.clone()]),
        field("subject", &|mail| vec![mail.subject.clone()]),
        field("to", &|mail| mail.to.clone()),
        field("from", &|mail| vec![mail.from.clone()]),
        field("link", &|mail| meant_links(mail, link, scope)),
        field("links", &|mail| mail.links.iter().map(|link| link.address.clone()).collect()),
        field("code", &|mail| mail.code.iter().cloned().collect()),
        field("attachments", &|mail| mail.attachments.iter().map(|file| file.name.clone()).collect()),
    ]
}

/// Those that fit best. A link that confirms goes before the one to the home page, and that before a link elsewhere.
fn meant_links(mail: &Mail, wanted: Option<&str>, scope: &Scope) -> Vec<String> {
    let fits = |link: &&MailLink| wanted.is_none_or(|it| shows(&link.label, it) || link.address.contains(it));
    let rank = |link: &&MailLink| {
        let is_own = Url::parse(&link.address).is_ok_and(|url| scope.may_request(&url));
        (
            !shows(&link.label, "unsubscribe") && !link.address.contains("unsubscribe"),
            link.has_token(),
            is_own,
        )
    };
    let best = itertools::Itertools::max_set_by_key(mail.links.iter().filter(fits), rank);
    best.into_iter().map(|link| link.address.clone()).collect()
}
