//! The records that a page lists: what each is called, and which controls are about one of them.

use domgym_env::text::fold_address;
use domgym_env::{Control, Flag, MASK, NodeKind, Page, Role, local_part};
use itertools::Itertools;
use regex::regex;

use crate::experiments::content::{Content, Text};
use crate::experiments::words;

const LONGEST_NAME: usize = 70;
/// How many other records a task may try.
const MOST_OTHERS: usize = 3;

/// Rows that are built alike, of which each has a name of its own.
pub struct List {
    /// As [`Row::list`](crate::experiments::content::Row::list).
    pub id: u32,
    /// The index of each row, with its name.
    pub rows: Vec<(usize, String)>,
}

/// A record that a control is about.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    pub name: String,
    /// Those whose rows have the same control.
    pub others: Vec<String>,
    /// The part of the control's address that names the record.
    pub key: Option<String>,
    /// What the app's addresses call such a record.
    pub noun: Option<String>,
}

/// Whether a goal can quote `text`, today and on another day.
pub fn is_quotable(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
        && text.chars().count() <= LONGEST_NAME
        && !text.contains(MASK)
        && !regex!(r#"(?i)["“”…\n]|\$\{|\d:\d\d|\b(ago|just now|today|yesterday)\b"#).is_match(text)
}

/// The lists of a page, the one with the most text first.
pub fn lists(page: &Page, content: &Content) -> Vec<List> {
    let ids = content.rows.iter().map(|row| row.list).unique();
    let size = |list: &List| list.rows.iter().map(|(row, _)| content.rows[*row].text.len()).sum::<usize>();
    ids.filter_map(|id| named_rows(page, content, id)).sorted_by_key(|list| usize::MAX - size(list)).collect()
}

/// The rows get their names from the first column that tells nearly all of them apart.
fn named_rows(page: &Page, content: &Content, id: u32) -> Option<List> {
    let is_own = |text: &&Text| text.row.is_some_and(|row| content.rows[row].list == id);
    let (texts, count) = (content.texts.iter().filter(is_own).collect_vec(), content.list(id).count());
    let is_table = texts.iter().any(|text| text.cell.is_some());
    let role = |text: &Text| text.control.map(|control| page.controls[control].role);
    let may_name = |text: &&&Text| {
        let is_action = words::edits(&text.text) || words::deletes(&text.text);
        is_quotable(&text.text)
            && !text.text.ends_with(':')
            && text.kind != NodeKind::Label
            && !(role(text) == Some(Role::Button) || (role(text).is_some() && is_action))
    };
    let column = |place: u32| {
        let cells = texts.iter().filter(may_name).filter(|it| it.place == place).unique_by(|it| it.row);
        let cells = cells.collect_vec();
        let counts = cells.iter().map(|it| &it.lower).counts();
        cells.into_iter().filter(|it| counts[&it.lower] == 1).collect_vec()
    };
    let columns = texts.iter().map(|text| text.place).unique().map(column);
    let rank = |cells: &Vec<&&Text>| {
        let has_words = cells.iter().all(|it| regex!(r"\p{L}{2}").is_match(&it.text));
        let is_header = |it: &&Text| {
            it.cell
                .zip(cells[0].cell)
                .is_some_and(|(it, own)| it.is_header && (it.table, it.column) == (own.table, own.column))
        };
        let is_titled = content
            .texts
            .iter()
            .find(is_header)
            .is_some_and(|it| regex!(r"\b(name|title|subject|summary)\b").is_match(&it.lower));
        // A name that other rows have too is that of another kind of record, such as an owner.
        let is_shared = |cell: &&&Text| {
            texts.iter().any(|it| it.row != cell.row && it.lower.split(", ").any(|it| it == cell.lower))
        };
        let is_plain = !is_table && role(cells[0]).is_none() && cells[0].kind != NodeKind::Heading;
        (!has_words, !is_titled, cells.iter().any(is_shared), is_plain)
    };
    let cells = columns.filter(|cells| cells.len() * 4 >= count * 3).min_by_key(rank)?;
    let rows = cells.iter().filter_map(|it| Some((it.row?, it.text.clone()))).collect_vec();
    (is_table || rows.len() > 1).then_some(List { id, rows })
}

impl List {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.rows.iter().map(|(_, name)| name)
    }

    /// What the addresses of its rows call them.
    pub fn noun(&self, page: &Page, content: &Content) -> Option<String> {
        let (row, name) = self.rows.first()?;
        let is_own = |control: &&usize| {
            let label = words::label(&page.controls[**control]);
            label == name
                || words::edits(label)
                || words::deletes(label)
                || label == "View"
                || is_id(&page.controls[**control])
        };
        content.rows[*row]
            .controls
            .iter()
            .filter(is_own)
            .filter_map(|control| self.linked_record(page, content, *control)?.noun)
            .next()
    }

    /// The record that the control with this index is about, if it is in a row and the other rows have its like.
    pub fn record_of(&self, page: &Page, content: &Content, index: usize) -> Option<Record> {
        let record = self.linked_record(page, content, index)?;
        Some(Record { noun: record.noun.or_else(|| self.noun(page, content)), ..record })
    }

    fn linked_record(&self, page: &Page, content: &Content, index: usize) -> Option<Record> {
        let (row, name) = self.rows.iter().find(|(row, _)| content.row_of_control(index) == Some(*row))?;
        let own = &page.controls[index];
        // Its name is a better way to the same page.
        let is_named = |it: &usize| page.controls[*it].name == *name && page.controls[*it].href == own.href;
        if is_id(own) && own.name != *name && content.rows[*row].controls.iter().any(is_named) {
            return None;
        }
        let twin = |(other_row, other_name): &(usize, String)| {
            let is_like = |it: &&Control| {
                (it.role, &it.path) == (own.role, &own.path)
                    && (it.name.replace(other_name, "\0") == own.name.replace(name, "\0")
                        || (is_id(own) && is_id(it)))
                    && !it.is(Flag::Forbidden)
            };
            let mut controls = content.rows[*other_row].controls.iter().map(|it| &page.controls[*it]);
            Some((other_name.clone(), controls.find(is_like).filter(|_| other_row != row)?))
        };
        let twins = self.rows.iter().filter_map(twin).collect_vec();
        if own.is(Flag::Navigation) || (twins.is_empty() && self.rows.len() > 1) {
            return None;
        }
        let others = twins.iter().take(MOST_OTHERS).map(|(name, _)| name.clone()).collect();
        let record = Record { name: name.clone(), others, ..Record::default() };
        let is_in_table = content.texts_of(*row).any(|text| text.cell.is_some());
        let address =
            own.href.as_deref().map(local_part).filter(|it| !it.ends_with('#') && it.starts_with('/'));
        // The entries of a menu have nothing but their names, and lead to pages of different kinds or to none.
        let may_be_menu = !is_in_table && own.name == *name;
        let Some(address) = address else { return (!may_be_menu).then_some(record) };
        let other = twins.first().and_then(|(_, twin)| twin.href.as_deref()).map(local_part);
        let is_only_text = content.texts_of(*row).count() == 1;
        let parts = |address| str::split(address, ['/', '?', '&', '=', '#']).collect_vec();
        let (own_parts, other_parts) = (parts(address), other.map(parts));
        let at = match &other_parts {
            Some(parts) if parts.len() != own_parts.len() => return None,
            Some(parts)
                if may_be_menu
                    && (is_only_text || parts.get(1) != own_parts.get(1))
                    && other.map(fold_address) != Some(fold_address(address)) =>
            {
                return None;
            }
            // Such a link is about something that the rows have in common.
            Some(parts) if *parts == own_parts && (own.role == Role::Link || may_be_menu) => return None,
            Some(parts) => parts.iter().zip(&own_parts).position(|(other, own)| other != own),
            None => own_parts.iter().position(|part| part.contains(char::is_numeric)),
        };
        let (key, noun) =
            (at.map(|at| own_parts[at].to_owned()), at.and_then(|at| noun_in(&own_parts[..=at], name)));
        Some(Record { key, noun, ..record })
    }
}

/// Whether it is a link that is named by its record's number.
pub fn is_id(control: &Control) -> bool {
    control.role == Role::Link && regex!(r"^#?[0-9][0-9a-f-]*$").is_match(&control.name)
}

/// `ticket` for `/tickets/edit/3` and for `/ticket3`. The last of `parts` names the record `name`.
fn noun_in(parts: &[&str], name: &str) -> Option<String> {
    let (key, before) = parts.split_last()?;
    let own = regex!(r"^([a-z]{3,})[0-9]+$").captures(key).filter(|_| *key != name).and_then(|it| it.get(1));
    let is_general = |part: &str| {
        regex!(r"^(edit|view|details?|show|update|change|delete|remove|item|name|slug|active|list)$")
            .is_match(part)
    };
    let part = own.map(|it| it.as_str()).or(before.iter().rev().copied().find(|part| !is_general(part)))?;
    let is_word = regex!(r"^[a-z]{3,}([-_][a-z]+)?$").is_match(part)
        && !["admin", "dashboard", "index"].contains(&part);
    is_word.then(|| singular(&part.replace(['-', '_'], " ")))
}

/// As far as English endings tell.
pub fn singular(noun: &str) -> String {
    match regex!(r"^(.*?)(ies|(?:ss|x|ch|sh|us|ias)es|[^sui]s)$").captures(noun).map(|it| it.extract()) {
        Some(_) if noun.ends_with("lias") => noun.to_owned(),
        Some((_, [stem, "ies"])) if !noun.ends_with("movies") => format!("{stem}y"),
        Some((_, [_, ending])) if ending.chars().count() > 2 && ending != "ies" => {
            noun[..noun.len() - 2].to_owned()
        }
        Some(_) => noun[..noun.len() - 1].to_owned(),
        None => noun.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn any_word_has_a_singular(noun in "[a-zêß语]{0,6}(s|es|ies)?") {
            proptest::prop_assert!(singular(&noun).len() <= noun.len());
        }
    }

    #[test]
    fn a_records_address_names_its_kind() {
        for (address, noun) in [
            ("/tickets/edit/3", Some("ticket")),
            ("/shop/delivery-addresses/3", Some("delivery address")),
            ("/categories/tea", Some("category")),
            ("/status/3", Some("status")),
            ("/aliases/3", Some("alias")),
            ("/alias/3", Some("alias")),
            ("/issue3", Some("issue")),
            ("/admin/3", None),
            ("/page.php/id/3", None),
        ] {
            assert_eq!(noun_in(&address.split('/').collect_vec(), "Tea").as_deref(), noun, "{address}");
        }
    }
}
