//! What no step tells of the source files: those that the server never loaded, and the browser's.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use domgym_check::error::Result;
use domgym_env::{BrowserSource, Coverage, FileLines, Lines, Session, SourceFiles};
use itertools::Itertools;
use regex::regex;

use super::{digest, read_text};
use crate::store::event::Survey;
use crate::store::folder::{RunFolder, write_file};
use crate::store::format::COPIES_FOLDER;

/// Of the app's folder, which is the working folder if there is no `app`, and so may be anything.
const MOST_FILES_SEARCHED: usize = 20_000;

/// Files by their last name.
type Index = HashMap<OsString, Vec<PathBuf>>;

/// Also copies into `folder` each of the `browser`'s sources that is not in the app's folder.
pub fn survey(session: &Session, browser: Vec<BrowserSource>, folder: &RunFolder) -> Result<Survey> {
    let (sources, server) = (SourceFiles::new(session.config())?, &folder.state.lines.server);
    let root = sources.root();
    let mut survey = Survey {
        root: root.display().to_string(),
        unmeasured: session.why_unmeasured(),
        digests: server.0.keys().map(|path| (path.clone(), digest(&read_text(&root.join(path))))).collect(),
        ..Survey::default()
    };
    let index = LazyCell::new(|| index(&sources));
    for source in browser {
        if let Some(path) = find(&source, &index) {
            survey.browser.add_file(&sources.relative(path), &source.lines);
        } else if let Some(text) = &source.text {
            // Its name comes from the app, and must not lead out of the folder.
            let name = session.secrets().masked(&source.name);
            let path: PathBuf =
                Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_))).collect();
            match write_file(&folder.path.join(COPIES_FOLDER).join(&path), session.secrets().masked(text)) {
                Ok(()) => survey.copies.add_file(&path.to_string_lossy(), &source.lines),
                Err(error) => tracing::debug!("{error}"),
            }
        }
    }
    survey.unloaded = unloaded(&sources, server, &survey.browser);
    Ok(survey)
}

/// The files that are in a language of the server's, and that neither side has loaded, but for tests.
fn unloaded(sources: &SourceFiles, server: &Coverage, browser: &Coverage) -> Coverage {
    let extensions: BTreeSet<_> = server.0.keys().filter_map(|path| Path::new(path).extension()).collect();
    let mut unloaded = Coverage::default();
    for path in sources.files().filter(|path| path.extension().is_some_and(|it| extensions.contains(it))) {
        let name = sources.relative(&path);
        if !server.0.contains_key(&name) && !browser.0.contains_key(&name) && !is_never_served(&name) {
            let runnable = Lines::of_code(&read_text(&path));
            unloaded.add_file(&name, &FileLines { runnable, ..FileLines::default() });
        }
    }
    unloaded
}

/// Tests and type declarations, by the names that the three languages give them.
fn is_never_served(name: &str) -> bool {
    regex!(r"(^|/)(tests?|specs?|__tests__)/").is_match(name)
        || regex!(r"(^|/)(test_[^/]*|tests|conftest|[^/]*([._](test|spec)|Test|\.d))\.\w+$").is_match(name)
}

fn index(sources: &SourceFiles) -> Index {
    let is_copy = |path: &PathBuf| path.ancestors().any(|folder| folder.ends_with(COPIES_FOLDER));
    let files = sources.files().chain(SourceFiles::files_in(sources.root()).take(MOST_FILES_SEARCHED));
    let named =
        files.filter(|path| !is_copy(path)).filter_map(|path| Some((path.file_name()?.to_owned(), path)));
    named.into_group_map()
}

/// The file with the source's text, or if that is not known, the first whose path ends with its name.
fn find<'a>(source: &BrowserSource, index: &'a Index) -> Option<&'a PathBuf> {
    let name = Path::new(source.name.trim_start_matches('/'));
    let mut namesakes = index.get(name.file_name()?)?.iter();
    match &source.text {
        Some(text) => namesakes.find(|path| read_text(path).trim_start_matches('\u{feff}') == text),
        None => namesakes.find(|path| path.ends_with(name)),
    }
}
