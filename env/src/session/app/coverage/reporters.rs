//! The reporters in `env/reporters`, and the variables by which each language loads its own.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use itertools::Itertools;

use super::sources::{LIBRARY_FOLDERS, SourceFiles};

macro_rules! files {
    ($($path:literal,)+) => { &[$(($path, include_str!(concat!("../../../../reporters/", $path)))),+] };
}

const FILES: &[(&str, &str)] = files![
    "node/exceptions.cjs",
    "node/lines.cjs",
    "node/reporter.cjs",
    "node/source_map.cjs",
    "php/bin/php",
    "php/domgym.ini",
    "php/prepend.php",
    "php/reporter.php",
    "php/router.php",
    "python/domgym_exceptions.py",
    "python/domgym_lines.py",
    "python/domgym_reporter.py",
    "python/sitecustomize.py",
];

/// Writes them below `folder`.
pub(super) fn install(folder: &Path) -> io::Result<()> {
    for (name, text) in FILES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, text)?;
        if text.starts_with("#!") {
            fs::set_permissions(&path, Permissions::from_mode(0o700))?;
        }
    }
    Ok(())
}

/// What the app's commands get. Each list keeps what our own environment has in it.
pub(super) fn variables(folder: &Path, sources: &SourceFiles) -> Vec<(String, String)> {
    let ours = |name: &str| folder.join(name).display().to_string();
    let given = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let before = |name: &str, value: String, separator: &str| {
        (name.to_owned(), std::iter::once(value).chain(given(name)).join(separator))
    };
    let paths: Vec<_> = sources.real_paths().map(|path| path.to_string_lossy()).collect();
    let first = sources.real_paths().next().unwrap_or(folder);
    let common =
        first.ancestors().find(|it| it.is_dir() && sources.real_paths().all(|path| path.starts_with(it)));
    let any_entry = paths.iter().map(|path| regex::escape(path.trim_end_matches('/'))).join("|");
    let script = ours("node/reporter.cjs").replace('\\', r"\\").replace('"', "\\\"");
    let plain = [
        ("DOMGYM_REPORTS", folder.display().to_string()),
        ("DOMGYM_SOURCE", serde_json::json!(paths).to_string()),
        // An empty entry stands for PHP's own folder.
        ("PHP_INI_SCAN_DIR", format!("{}:{}", given("PHP_INI_SCAN_DIR").unwrap_or_default(), ours("php"))),
        ("DOMGYM_PHP_REPORTER", ours("php/prepend.php")),
        ("DOMGYM_PHP_ROUTER", ours("php/router.php")),
        // pcov takes one folder, and a pattern for what to leave out of it.
        ("DOMGYM_PHP_DIRECTORY", common.unwrap_or(first).display().to_string()),
        (
            "DOMGYM_PHP_EXCLUDE",
            format!(r"~^(?!({any_entry})(/(?!\.|({})/)[^/]+)*$)~", LIBRARY_FOLDERS.join("|")),
        ),
    ];
    let mut variables: Vec<_> = plain.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    variables.push(before("PYTHONPATH", ours("python"), ":"));
    variables.push(before("NODE_OPTIONS", format!("--require \"{script}\""), " "));
    variables.extend(which::which("php").is_ok().then(|| before("PATH", ours("php/bin"), ":")));
    variables
}
