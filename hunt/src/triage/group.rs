//! Decides which signals of a run are one finding.

use std::hash::Hasher;

use domgym_env::text::StableHasher;
use domgym_env::{Identity, Signal};

use super::baseline::Baseline;
use crate::store::state::{Group, Groups};

/// Of findings that the baseline does not know, and as many again of suspicions.
const MAX_GROUPS: usize = 500;
/// An invariant that breaks on more pages than this is assumed to be one bug in something that they share.
const MAX_PAGES: usize = 5;
const MAX_IDENTITIES: usize = 500;

/// The group that a signal belongs to.
#[derive(Debug, PartialEq)]
pub struct Assignment {
    pub id: String,
    pub is_new: bool,
    /// Whether the group lacks the signal's identity, so that the signal must be stored.
    pub adds_identity: bool,
}

/// None if `signal` is new to the run and to the `baseline`, and there is no room for another group.
pub fn assign(groups: &Groups, signal: &Signal, baseline: &Baseline) -> Option<Assignment> {
    let identity = signal.identity();
    let is_known = |group: &Group| baseline.knows(&group.identities[0]);
    let signal_is_known = baseline.knows(&identity);
    // A signal that the baseline does not know must not hide in a group that it does.
    let mut related = groups.iter().filter(|it| is_related(it, &identity) && is_known(it) == signal_is_known);
    let skipped = if identity.is_of_invariant() { MAX_PAGES - 1 } else { 0 };
    if let Some(group) = find(groups, &identity).or_else(|| related.nth(skipped)) {
        let is_repeat = group.identities.iter().any(|known| known.repeats(&identity));
        let adds_identity = !is_repeat && group.identities.len() < MAX_IDENTITIES;
        return Some(Assignment { id: group.id.clone(), is_new: false, adds_identity });
    }
    let peers = || groups.iter().filter(|it| it.signal.is_finding() == signal.is_finding());
    let is_full = peers().count() >= MAX_GROUPS && peers().filter(|it| !is_known(it)).count() >= MAX_GROUPS;
    // Two callers of one function have one id, so it is hashed again until it is free.
    let rehash = |id: &String| Some(format!("{:012x}", StableHasher::default().text(id).finish() >> 16));
    let id = std::iter::successors(Some(identity.id()), rehash).find(|id| groups.get(id).is_none())?;
    (signal_is_known || !is_full).then_some(Assignment { id, is_new: true, adds_identity: true })
}

/// The group of exactly this bug.
pub fn find<'g>(groups: &'g Groups, identity: &Identity) -> Option<&'g Group> {
    let is_grouped = |group: &&Group| group.identities.iter().any(|known| known.is_grouped_with(identity));
    groups.iter().filter(is_grouped).find(|group| identity.is_among(&group.identities))
}

/// Whether it is the same code with another caller, or the same invariant on another page.
fn is_related(group: &Group, identity: &Identity) -> bool {
    match identity.is_of_invariant() {
        true => group.identities[0].is_at(identity),
        false => group.identities.iter().all(|known| known.is_grouped_with(identity)),
    }
}

#[cfg(test)]
mod tests {
    use domgym_env::SignalKind;

    use super::*;
    use crate::store::format::RunPoint;
    use crate::store::state::Episode;

    /// The position of the group that each signal goes to, if there is room for it.
    fn grouped(signals: &[Signal], baseline: &str) -> Vec<Option<usize>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, baseline).unwrap();
        let (baseline, mut groups) = (Baseline::load(Some(file.path()), false).unwrap(), Groups::default());
        let mut add = |signal: &Signal| {
            let Assignment { id, adds_identity, .. } = assign(&groups, signal, &baseline)?;
            groups.add(
                id.clone(),
                adds_identity.then(|| signal.clone()),
                &Episode::default(),
                RunPoint::default(),
            );
            groups.iter().position(|group| group.id == id)
        };
        signals.iter().map(&mut add).collect()
    }

    fn failed(path: &str) -> Signal {
        Signal {
            typed: vec!["alpha".into()],
            ..Signal::new(SignalKind::ServerError, "answered 500", "", path)
        }
    }

    #[test]
    fn a_typed_prefix_joins_one_other_prefix() {
        let paths = ["/demo/import", "/alpha/import", "/admin/import", "/alpha/export", "/demo/import"];
        assert_eq!(grouped(&paths.map(failed), ""), [0, 0, 1, 2, 0].map(Some));
    }

    #[test]
    fn two_callers_are_one_finding_unless_the_baseline_knows_only_one() {
        let signals = ["a", "b", "c"].map(|caller| {
            let code = serde_json::from_value(serde_json::json!({"shape": "s", "caller": caller})).unwrap();
            Signal { code, ..crate::testing::exception("no row") }
        });
        assert_eq!(grouped(&signals, ""), [0, 0, 0].map(Some));
        let known = serde_json::json!({"findings": [{"id": signals[0].fingerprint(), "identity": [signals[0].identity()]}]});
        assert_eq!(grouped(&signals, &known.to_string()), [0, 1, 1].map(Some));
    }

    #[test]
    fn an_invariant_that_breaks_everywhere_is_a_few_findings() {
        let broken =
            |page| Signal::new(SignalKind::Invariant, "shows x", format!("http://a/{page}"), "never: x");
        let signals: Vec<_> = "abcdefga".chars().map(broken).collect();
        assert_eq!(grouped(&signals, ""), [0, 1, 2, 3, 4, 4, 4, 0].map(Some));
    }

    #[test]
    fn known_findings_take_no_room() {
        let name = |number: usize| {
            number.to_string().bytes().map(|digit| char::from(digit + 60)).collect::<String>()
        };
        let signals: Vec<_> =
            (0..MAX_GROUPS + 3).map(|number| failed(&format!("/{}", name(number)))).collect();
        let [first, last] = [0, MAX_GROUPS + 2].map(|position| signals[position].fingerprint());
        let positions = grouped(&signals, &format!("findings: [id: '{first}', id: '{last}']"));
        assert_eq!(positions[MAX_GROUPS..], [Some(MAX_GROUPS), None, Some(MAX_GROUPS + 1)]);
    }
}
