//! Random changes to a folder, undone through the same calls as an environment makes.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::backup::Backup;
use super::blob::Blob;
use super::files::Files;
use super::place::{Entry, Place, holds};
use super::store::{Access, Part, Parts, Store};
use super::tracker::Tracker;

#[derive(Debug, Clone)]
enum Change {
    Write(u8),
    Folder,
    LinkOut,
    HardLinkOut,
    Database(u8),
    Mode(u32),
    Remove,
}

fn changes() -> impl Strategy<Value = Vec<(String, Change)>> {
    let change = prop_oneof![
        any::<u8>().prop_map(Change::Write),
        Just(Change::Folder),
        Just(Change::Folder),
        Just(Change::LinkOut),
        Just(Change::HardLinkOut),
        any::<u8>().prop_map(Change::Database),
        prop_oneof![Just(0o500), Just(0o755), Just(0o700)].prop_map(Change::Mode),
        Just(Change::Remove),
    ];
    prop::collection::vec(("(a|a\\.b|é )(/[ab]){0,2}", change), 0..10)
}

/// A change that does not fit what is there is skipped, as is one that would go through a link.
fn apply(root: &Path, outside: &Path, changes: &[(String, Change)]) {
    for (name, change) in changes {
        let path = root.join(name);
        if path.ancestors().skip(1).any(Path::is_symlink) {
            continue;
        }
        let is_linked = path.is_symlink() || path.metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1);
        if is_linked || !matches!(change, Change::Write(_) | Change::Mode(_) | Change::Database(_)) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        let _ = match change {
            Change::Write(byte) => fs::write(&path, vec![*byte; usize::from(*byte) * 256]),
            Change::Folder => fs::create_dir_all(&path),
            Change::LinkOut => symlink(outside, &path),
            Change::HardLinkOut => fs::hard_link(outside.join("a"), &path),
            Change::Mode(mode) => fs::set_permissions(&path, fs::Permissions::from_mode(*mode)),
            Change::Database(value) => {
                let sql = format!(
                    "pragma synchronous = off; create table if not exists t (a); insert into t values ({value})"
                );
                rusqlite::Connection::open(&path)
                    .and_then(|it| it.execute_batch(&sql))
                    .map_err(std::io::Error::other)
            }
            Change::Remove => Ok(()),
        };
    }
}

fn describe(root: &Path) -> BTreeMap<PathBuf, String> {
    let rows = |path: &Path| {
        let database = rusqlite::Connection::open(path).ok()?;
        database.query_row("select group_concat(a) from t", [], |row| row.get::<_, String>(0)).ok()
    };
    let describe = |entry: walkdir::DirEntry| {
        let (path, file) = (entry.path(), entry.metadata().unwrap());
        let bytes =
            || format!("{:?} {}", file.modified(), xxhash_rust::xxh3::xxh3_64(&fs::read(path).unwrap()));
        let content = file.is_file().then(|| rows(path).unwrap_or_else(bytes));
        (path.to_owned(), format!("{:o} {:?} {content:?}", file.mode(), path.read_link().ok()))
    };
    walkdir::WalkDir::new(root).into_iter().map(|entry| describe(entry.unwrap())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..crate::testing::seeded() })]

    #[test]
    fn a_folder_comes_back_and_nothing_outside_it_changes(first in changes(), second in changes(), third in changes()) {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path().canonicalize().unwrap();
        let [root, outside, scratch] = ["data", "outside", "scratch"].map(|name| folder.join(name));
        [&root, &outside, &scratch].iter().for_each(|path| fs::create_dir(path).unwrap());
        fs::write(outside.join("a"), "not listed").unwrap();
        let untouched = describe(&outside);
        let mut tracker = Tracker::new(Place::of(Entry { text: "data".into(), folder, worker: 0, port: 0 }).unwrap());
        tracker.store = Box::new(Files { root: root.clone(), scratch: scratch.clone() });
        tracker.backup = Backup { folder: scratch };

        apply(&root, &outside, &first);
        let (found, _, original) = (describe(&root), tracker.save().unwrap(), tracker.known.clone());
        apply(&root, &outside, &second);
        let (middle, snapshot) = (describe(&root), rmp_serde::to_vec(&tracker.save().unwrap()).unwrap());
        apply(&root, &outside, &third);

        tracker.restore(&rmp_serde::from_slice(&snapshot).unwrap()).unwrap();
        prop_assert_eq!(describe(&root), middle);
        tracker.put_back(&original).unwrap();
        prop_assert_eq!(describe(&root), found);
        prop_assert_eq!(describe(&outside), untouched);
    }
}

#[test]
fn a_snapshot_whose_names_lead_outside_is_refused() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().canonicalize().unwrap();
    let mut files = Files { root: folder.join("data"), scratch: folder.clone() };
    let access = Access { mode: 0o700, user: 0, group: 0 };
    let file = Part::File { access, modified: (0, 0), content: Blob::read(&b"text"[..]).unwrap() };
    for name in
        ["../file".to_owned(), "link/file".into(), "link/".into(), format!("{}/file", folder.display())]
    {
        let link = Part::Link { target: "..".into() };
        let parts = Parts::from([
            ("".into(), Part::Folder { access }),
            ("link".into(), link),
            (name.into(), file.clone()),
        ]);
        let names: Vec<_> = parts.keys().cloned().collect();
        assert!(files.write(&parts, &names, false).unwrap_err().to_string().contains("not of these files"));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_database_holds_its_schemas_by_either_way_to_the_server() {
    let shop = "postgres://localhost:5432/shop";
    assert!(holds(shop, "postgres:///var/run/postgresql:5432/shop?schema=a"));
    assert!(!holds("postgres://localhost:5432/shop?schema=a", shop));
    assert!(!holds(shop, "postgres://localhost:5432/shop2"));
}
