//! Finds the scenarios that a call names, and puts them in order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use domgym_env::files::read_text;

use super::Scenario;
use super::flow::is_flow;
use crate::defaults::DEFAULT_FILE;
use crate::error::{Error, Result};
use crate::evidence::STORE_FILE;
use crate::output::{RUNS, holds_run};

const FIRST_TAG: &str = "smoke";
const SKIPPED_FOLDERS: [&str; 2] = [RUNS, "node_modules"];

/// Those tagged `smoke` come first. With `tags`, only those that have one of them.
pub fn scenarios(paths: &[PathBuf], tags: &[String]) -> Result<Vec<Arc<Scenario>>> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() { walk(path, &mut files)? } else { files.push(path.clone()) }
    }
    let whole = |path: &PathBuf| path.canonicalize().unwrap_or(path.clone());
    let loaded: Vec<_> = files.iter().map(|file| Scenario::load(file)).collect();
    // A data set or an upload may be YAML too, and lie among the scenarios.
    let mut taken: Vec<_> =
        loaded.iter().flatten().flat_map(Scenario::files).map(|file| whole(&file)).collect();
    let mut scenarios = Vec::new();
    for (file, scenario) in files.iter().map(whole).zip(loaded) {
        if !taken.contains(&file) {
            scenarios.push(Arc::new(scenario?));
            taken.push(file);
        }
    }
    scenarios.retain(|scenario| tags.is_empty() || scenario.keys.tags.iter().any(|tag| tags.contains(tag)));
    scenarios.sort_by_key(|scenario| scenario.keys.tags.iter().all(|tag| tag != FIRST_TAG));
    match (scenarios.is_empty(), tags) {
        (false, _) => Ok(scenarios),
        (true, []) => Err(Error::usage("there is no scenario there")
            .with_hint("a scenario's name ends in .yaml, .yml or .json")),
        (true, _) => Err(Error::usage(format!("no scenario there is tagged {}", tags.join(" or ")))),
    }
}

fn walk(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder
        .read_dir()
        .map_err(|error| Error::usage(format!("cannot read {}: {error}", folder.display())))?;
    let mut entries: Vec<_> = entries.flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().to_lowercase());
        if name.starts_with('.') || name == DEFAULT_FILE {
            continue;
        }
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            let is_yaml = [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
            files.extend((is_yaml && !read_text(&path).is_ok_and(|text| is_flow(&text))).then_some(path));
        } else if !(SKIPPED_FOLDERS.contains(&name.as_str())
            || holds_run(&path)
            || path.join(STORE_FILE).exists())
        {
            walk(&path, files)?;
        }
    }
    Ok(())
}
