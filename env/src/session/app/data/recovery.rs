//! Puts back an original that a killed run left, without overwriting what has changed since.
//!
//! A part counts as the run's only if it is as the run's notes last saw it. Any other may be the user's work.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::backup::{About, Backup, set_aside};
use super::place::{Entry, Location, Place, resolve};
use super::server::off_runtime;
use super::store::{Contents, Fallible, Name, Part};
use super::tracker::Tracker;
use crate::error::{Error, Result};

/// What to do about data that has changed since the run last looked at it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// Touch nothing, and fail.
    Ask,
    /// Put the original back, and keep a copy of what it replaces.
    Force,
    /// Leave the data as it is, changed or not, and keep a copy of the original.
    Keep,
}

/// The original of an entry of `app.data`, which its run did not put back.
pub struct Leftover(About);

impl Leftover {
    /// All of this user's.
    pub fn all() -> Vec<Self> {
        let is_left =
            |backup: &Backup| backup.try_turn().is_ok_and(|turn| turn.is_some() && !backup.has_users());
        let left = Backup::all().into_iter().filter(|(backup, _)| is_left(backup));
        left.map(|(_, about)| Self(about)).sorted_by_key(|leftover| leftover.0.place.clone()).collect()
    }

    /// The path, or the address without its user.
    pub fn place(&self) -> &str {
        &self.0.place
    }

    /// The folder of the app.
    pub fn folder(&self) -> &Path {
        &self.0.entry.folder
    }

    /// Whether the app or its data is in `folder`.
    pub fn is_in(&self, folder: &Path) -> bool {
        [self.folder(), self.place().as_ref()].iter().any(|path| path.starts_with(resolve(folder)))
    }

    /// Whether one of these entries of `app.data` names it.
    pub fn is_among(&self, entries: &[String], folder: &Path) -> bool {
        self.place_among(entries, folder).is_some()
    }

    /// Deals with it, and says what was done. A backup holds no password, so `entries` may have to supply one.
    pub fn resolve(&self, remedy: Remedy, entries: &[String], folder: &Path) -> Result<String> {
        let own = || self.place_among(std::slice::from_ref(&self.0.entry.text), self.folder());
        let About { place: name, entry } = self.0.clone();
        let by_name = || match name.starts_with('/') {
            // A link that has taken the data's place must not be followed.
            true => Some(Place { location: Location::Path((&name).into()), name, entry, is_private: false }),
            false => self.place_among(&[name], self.folder()),
        };
        let place = self.place_among(entries, folder).or_else(own).or_else(by_name);
        let unknown = || Error::Data(format!("{} now leads somewhere else", self.place()));
        let mut tracker = Tracker::new(place.ok_or_else(unknown)?);
        off_runtime(move || {
            let _turn = tracker.backup.turn().map_err(|failure| tracker.error("put back", &failure))?;
            if tracker.backup.has_users() {
                return Ok(format!(
                    "{} is in use by another run, which will put it back",
                    tracker.place.name
                ));
            }
            let done = recover(&mut tracker, remedy)?;
            let _ = tracker.backup.delete();
            Ok(done)
        })
    }

    fn place_among(&self, entries: &[String], folder: &Path) -> Option<Place> {
        let entry = |text: &String| Entry { text: text.clone(), folder: resolve(folder), ..self.0.entry };
        entries.iter().filter_map(|text| Place::of(entry(text)).ok()).find(|place| place.name == self.0.place)
    }
}

/// For the holder of the turn, when the store has no users. After it, the backup is no longer needed.
pub(super) fn recover(tracker: &mut Tracker, remedy: Remedy) -> Result<String> {
    let place = tracker.place.name.clone();
    let failed = |tracker: &Tracker, failure| tracker.error("put back the original of", &failure);
    let kept = |folder: PathBuf| folder.display().to_string();
    if !tracker.backup.has_original() {
        return Ok(format!("{place} has been put back already"));
    }
    let original = tracker.backup.original().map_err(|failure| failed(tracker, failure))?;
    if remedy == Remedy::Keep {
        let folder = set_aside(&place, &original.parts).map_err(|failure| failed(tracker, failure))?;
        return Ok(format!("{place} is left as it is; its original is in {}", kept(folder)));
    }
    let (differing, unexplained) = compare(tracker, &original).map_err(|failure| failed(tracker, failure))?;
    if remedy == Remedy::Ask && !unexplained.is_empty() {
        let is_whole = unexplained.iter().any(Name::is_empty);
        let parts = if is_whole { String::new() } else { format!(" ({})", tracker.describe(&unexplained)) };
        return Err(Error::DataLeft { place, parts });
    }
    let mut put_back = || {
        let replaced = tracker.known.parts.iter().filter(|(name, _)| differing.contains(name));
        let replaced = replaced.map(|(name, part)| (name.clone(), part.clone())).collect();
        let folder = (!differing.is_empty()).then(|| set_aside(&place, &replaced)).transpose()?;
        tracker.put_back(&original).map(|()| folder)
    };
    Ok(match put_back().map_err(|failure| failed(tracker, failure))? {
        Some(folder) => format!("{place} is back as it was found; what that replaced is in {}", kept(folder)),
        None => format!("{place} is as it was found"),
    })
}

/// The parts that are not as in the original, and those of them that the notes do not account for.
fn compare(tracker: &mut Tracker, original: &Contents) -> Fallible<(Vec<Name>, Vec<Name>)> {
    let (notes, stamps) = (tracker.backup.notes(), tracker.store.stamps()?);
    // This goes around the tracker's own saving, whose notes would vouch for the user's changes.
    let parts = tracker.store.read(&stamps.keys().cloned().collect_vec())?;
    tracker.known = Contents { stamps, parts: parts.into() };
    let Contents { stamps, parts } = &tracker.known;
    let is_explained = |name: &Name| match parts.get(name) {
        _ if !notes.stamps.is_empty() && notes.stamps.get(name) == stamps.get(name) => true,
        // One that is there is never replaced.
        Some(Part::Trigger(_)) => true,
        // A restore removes some parts before it makes them anew, and makes a file before it fills it.
        None => notes.is_restoring,
        Some(Part::File { content, .. }) if notes.is_restoring && content.len() == 0 => true,
        Some(part) => notes.digests.contains(&(name.clone(), part.digest())),
    };
    let differing = tracker.known.to_restore(&original.parts, stamps);
    let unexplained = differing.iter().filter(|name| !is_explained(name)).cloned().collect();
    Ok((differing, unexplained))
}
