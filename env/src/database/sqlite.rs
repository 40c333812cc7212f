//! Finds the file that a SQLite address names.

use std::path::{Path, PathBuf};

use super::address::{after_scheme, decoded};
use super::locate;

/// The file, which must be there.
pub fn find(address: &str, folder: &Path) -> Result<PathBuf, String> {
    file(after_scheme(address), folder)
}

/// The file, or else where the app's tool would create it.
pub(crate) fn find_or_expect(address: &str, folder: &Path) -> PathBuf {
    let name = decoded(after_scheme(address).split('?').next().unwrap_or_default());
    let name = name.strip_prefix("//").unwrap_or(&name);
    let has_parent = Path::new(name).parent().is_some_and(|it| it != Path::new("/") && it.is_dir());
    find(address, folder).unwrap_or_else(|_| match name.strip_prefix('/') {
        Some(relative) if !has_parent => folder.join(relative),
        None if folder.join("prisma/schema.prisma").is_file() => folder.join("prisma").join(name),
        _ => folder.join(name),
    })
}

/// `sqlite:///a.db` is absolute to most tools, and relative to SQLAlchemy and Django.
fn file(written: &str, folder: &Path) -> Result<PathBuf, String> {
    let bare = decoded(written.split('?').next().unwrap_or_default());
    for text in [written, &bare] {
        for name in [text.strip_prefix("//").or(Some(text)), text.strip_prefix("///")].into_iter().flatten() {
            if let Some(found) = locate(name.as_ref(), folder)? {
                return Ok(found);
            }
        }
    }
    Err(format!("{} is not there", folder.join(bare.strip_prefix("//").unwrap_or(&bare)).display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_where_its_tool_would_look() {
        let folder = tempfile::tempdir().unwrap();
        let (root, prisma) = (folder.path(), folder.path().join("prisma"));
        std::fs::create_dir(&prisma).unwrap();
        for path in
            [root.join("my shop.db"), prisma.join("dev.db"), root.join("two.db"), prisma.join("two.db")]
        {
            std::fs::write(path, "").unwrap();
        }
        let absolute = format!("//{}/my%20shop.db?mode=rw", root.display());
        for written in ["my shop.db", "///my shop.db", "//./my shop.db?timeout=5", &absolute] {
            assert_eq!(file(written, root), Ok(root.join("my shop.db")), "{written}");
        }
        assert_eq!(file("./dev.db?connection_limit=1", root), Ok(prisma.join("dev.db")));
        assert!(file("./two.db", root).unwrap_err().contains("could be"));
        assert_eq!(file("two.db", root), Ok(root.join("two.db")));
        assert!(file("none.db", root).unwrap_err().ends_with("none.db is not there"));
    }
}
