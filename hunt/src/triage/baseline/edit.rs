//! Edits a baseline as text, so that the user's comments, keys and layout stay.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use domgym_check::output::replace_file;
use domgym_env::Identity;
use domgym_env::files::parse_yaml;
use serde_json::json;
use serde_norway::Value;

use super::{Acceptance, BaselineFile, Entry};
use crate::store::format::{FORMAT, Finding};

const HEADER: &str = "# Findings that do not fail a run. Delete an entry once its bug is fixed.\n";
/// The most symbolic links that are followed, as in Linux.
const MAX_LINKS: usize = 40;

/// What becomes of an entry of `findings`.
#[derive(Debug, PartialEq)]
pub(super) enum Edit {
    Keep,
    Remove,
    /// It had no `identity`, and gets this one.
    Identify(Vec<Identity>),
    /// These keys get these values.
    Set(Vec<(&'static str, serde_json::Value)>),
}

/// `text` with one edit for each of its `entries`, and with the `added` ones after them.
pub(super) fn edited(
    text: &str,
    entries: &[Entry],
    edits: &[Edit],
    added: &[&Finding],
    acceptance: Option<&Acceptance>,
) -> Result<String, String> {
    let kept = entries.iter().zip(edits).filter(|(_, edit)| **edit != Edit::Remove);
    let ids: Vec<_> =
        kept.map(|(known, _)| &known.id).chain(added.iter().map(|finding| &finding.id)).collect();
    let reads_back = |text: &String| {
        parse_yaml::<BaselineFile>(text)
            .is_ok_and(|file| file.findings.iter().flatten().map(|it| &it.id).eq(ids.clone()))
    };
    let blank = format!("{HEADER}format: {FORMAT}\nfindings:\n");
    let text = if text.trim().is_empty() { &blank } else { text };
    match in_place(text, edits, added, acceptance).filter(reads_back) {
        Some(text) => Ok(text),
        None => in_place(&in_block_style(text, entries)?, edits, added, acceptance)
            .filter(reads_back)
            .ok_or_else(|| "its `findings` are laid out in a way that cannot be edited".to_owned()),
    }
}

/// None unless the list is in block style: one entry for each dash, and one key on each line.
fn in_place(
    text: &str,
    edits: &[Edit],
    added: &[&Finding],
    acceptance: Option<&Acceptance>,
) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let is_content = |line: &str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let key = lines.iter().position(|line| line.starts_with("findings:"))?;
    let is_next_key = |at: &usize| is_content(lines[*at]) && !lines[*at].starts_with([' ', '-']);
    let end = (key + 1..lines.len()).find(is_next_key).unwrap_or(lines.len());
    let content: Vec<_> = (key + 1..end).filter(|at| is_content(lines[*at])).collect();
    let indent = content.first().map_or(2, |first| indent_of(lines[*first]));
    let entries: Vec<_> = content.chunk_by(|_, next| indent_of(lines[*next]) > indent).collect();
    if entries.len() != edits.len() {
        return None;
    }

    let owned = |range: std::ops::Range<usize>| lines[range].iter().map(|line| (*line).to_owned());
    let mut result: Vec<_> = owned(0..key).chain([lines[key].replacen(" []", "", 1)]).collect();
    let mut copied = key + 1;
    for (entry, edit) in entries.into_iter().zip(edits) {
        let (first, last) = (entry[0], entry[entry.len() - 1]);
        result.extend(owned(copied..if *edit == Edit::Remove { first } else { last + 1 }));
        let keys = lines[first].trim_start_matches([' ', '-']);
        // An entry in braces stays as it is, and goes on matching as it did.
        if let (Edit::Identify(identities), false) = (edit, keys.starts_with('{')) {
            result.extend(identity_lines(identities, lines[first].len() - keys.len()));
        }
        if let Edit::Set(values) = edit {
            (!keys.starts_with('{')).then_some(())?;
            let mut entry = result.split_off(result.len() - (last + 1 - first));
            values
                .iter()
                .for_each(|(key, value)| set_key(&mut entry, lines[first].len() - keys.len(), key, value));
            result.extend(entry);
        }
        copied = last + 1;
    }
    for finding in added {
        let Finding { id, kind, message, place, .. } = finding;
        let fields = [
            ("- id", json!(id)),
            ("  kind", json!(kind)),
            ("  message", json!(message)),
            ("  place", json!(place)),
        ];
        result.extend(fields.map(|(key, value)| format!("{:indent$}{key}: {}", "", as_yaml(&value))));
        let terms = acceptance.into_iter().flat_map(Acceptance::keys);
        result.extend(terms.map(|(key, value)| format!("{:indent$}  {key}: {}", "", as_yaml(&value))));
        result.extend(identity_lines(&finding.identity, indent + 2));
    }
    result.extend(owned(copied..lines.len()));
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Some(result.join(line_end) + line_end)
}

/// Gives `key` a value in the entry whose lines are `entry`, and whose keys begin at `indent`.
fn set_key(entry: &mut Vec<String>, indent: usize, key: &str, value: &serde_json::Value) {
    let is_margin = |margin: &str| margin.trim_matches([' ', '-']).is_empty();
    let is_it = |line: &String| {
        line.split_at_checked(indent)
            .is_some_and(|(margin, rest)| is_margin(margin) && rest.starts_with(&format!("{key}:")))
    };
    let written = format!("{key}: {}", as_yaml(value));
    let Some(at) = entry.iter().position(is_it) else {
        return entry.push(format!("{:indent$}{written}", ""));
    };
    let goes_on = |line: &&String| line.trim().is_empty() || line.starts_with(&" ".repeat(indent + 1));
    entry.drain(at + 1..at + 1 + entry[at + 1..].iter().take_while(goes_on).count());
    entry[at].replace_range(indent.., &written);
}

fn identity_lines(identities: &[Identity], indent: usize) -> Vec<String> {
    let item =
        |identity: &Identity| format!("{:indent$}  - {}", "", as_yaml(&json!(identity.without_former_ids())));
    let key = (!identities.is_empty()).then(|| format!("{:indent$}identity:", ""));
    key.into_iter().chain(identities.iter().map(item)).collect()
}

/// Rewrites JSON or flow-style YAML in block style, and keeps all its keys.
fn in_block_style(text: &str, entries: &[Entry]) -> Result<String, String> {
    let mut document: Value = parse_yaml(text)?;
    let listed = document.get_mut("findings").and_then(Value::as_sequence_mut).into_iter().flatten();
    // An id such as 12e345 is text, though it reads as a number.
    for (id, known) in listed.filter_map(|entry| entry.get_mut("id")).zip(entries) {
        *id = known.id.as_str().into();
    }
    let text = serde_norway::to_string(&document).map_err(|error| error.to_string())?;
    Ok(text.replace("findings: null\n", "findings:\n"))
}

/// A JSON string is YAML too, once the characters that YAML forbids or takes for line ends are escaped.
fn as_yaml(text: &serde_json::Value) -> String {
    let escaped = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        _ => c.to_string(),
    };
    text.to_string().chars().map(escaped).collect()
}

/// Fails if [`write`] would, and changes no file. It makes the file's folder.
pub(super) fn check_writable(path: &Path) -> std::io::Result<()> {
    let path = resolve_links(path);
    if path.exists() {
        return fs::OpenOptions::new().append(true).open(path).map(drop);
    }
    let folder = std::path::absolute(&path)?.with_file_name("");
    fs::create_dir_all(&folder)?;
    tempfile::tempfile_in(folder).map(drop)
}

pub(super) fn write(path: &Path, text: &str) -> std::io::Result<()> {
    let path = resolve_links(path);
    let permissions = fs::metadata(&path).map(|file| file.permissions());
    if replace_file(&path, text.as_bytes()).is_err() {
        // A file that is mounted by itself cannot be replaced. Growing it first keeps it whole on a full disk.
        let mut file = fs::OpenOptions::new().append(true).open(&path)?;
        let lacking = text.len().saturating_sub(file.metadata()?.len() as usize);
        file.write_all("\n".repeat(lacking).as_bytes())?;
        fs::OpenOptions::new().write(true).open(&path)?.write_all(text.as_bytes())?;
        return file.set_len(text.len() as u64);
    }
    permissions.map_or(Ok(()), |permissions| fs::set_permissions(&path, permissions))
}

/// The file that `path` leads to, which need not exist.
fn resolve_links(path: &Path) -> PathBuf {
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}
