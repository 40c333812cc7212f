use proptest::prelude::*;

use super::*;
use crate::testing::{letters, trajectory};

/// An app with one step for each letter, whose bug shows once the steps so far satisfy `shows`.
/// `W` and `V` write. `D` wrote, but cannot be taken again. `w` must come before `W`.
struct App<F>(F);

impl<F: Fn(&str) -> bool> Reproducer for App<F> {
    async fn run(&mut self, steps: &[Arc<Record>], not_before: Option<usize>) -> Result<Option<Taken>> {
        let (mut done, mut taken) = (String::new(), Vec::new());
        for letter in letters(steps).chars() {
            if self.0(&done) && not_before.is_none_or(|first| taken.len() > first) {
                break;
            }
            let is_blocked = letter == 'D' || (letter == 'W' && !done.contains('w'));
            done.extend((!is_blocked).then_some(letter));
            taken.push(trajectory(&letter.to_string()).pop().filter(|_| !is_blocked));
        }
        Ok(self.0(&done).then_some(taken))
    }
}

fn in_order(needed: &str) -> impl Fn(&str) -> bool {
    move |done| done.chars().fold(needed, |rest, letter| rest.strip_prefix(letter).unwrap_or(rest)).is_empty()
}

fn check(shows: impl Fn(&str) -> bool, explored: &str, keeps_writes: bool) -> Option<String> {
    let (graph, mut best) = (Graph::default(), trajectory(explored));
    let mut shrinker = Shrinker::new(App(shows), &graph, 0, &mut best);
    let work = async {
        match keeps_writes {
            true => shrinker.shrink_around_writes().await.unwrap(),
            false => shrinker.reproduce().await.unwrap() && shrinker.shrink().await.is_ok(),
        }
    };
    let shown = tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work);
    shown.then(|| letters(&records(&best)))
}

#[test]
fn a_bug_of_the_start_page_needs_no_steps_and_one_that_is_gone_gets_none() {
    assert_eq!(check(in_order(""), "", false).unwrap(), "");
    assert_eq!(check(in_order(""), "abc", false).unwrap(), "");
    assert_eq!(check(in_order("z"), "abcdef", false), None);
}

#[test]
fn a_switch_turned_on_and_off_is_dropped() {
    let shows = |done: &str| in_order("XY")(done) && done.matches('s').count().is_multiple_of(2);
    assert_eq!(check(shows, "sXsY", false).unwrap(), "XY");
}

#[test]
fn a_write_stays_with_what_it_needs_though_the_live_server_shows_the_bug_without() {
    assert_eq!(check(in_order("Z"), "ZawbWcZ", false).unwrap(), "Z");
    assert_eq!(check(|done| done.ends_with('Z'), "ZawbWcZ", true).unwrap(), "wWZ");
}

#[test]
fn a_first_or_last_write_stays_though_the_start_page_now_shows_the_bug() {
    for (explored, kept) in [("Va", "V"), ("aV", "V"), ("VawbW", "VwW")] {
        assert_eq!(check(|_| true, explored, true).unwrap(), kept);
    }
}

#[test]
fn the_way_to_a_write_that_cannot_be_made_again_stays_whole() {
    assert_eq!(check(|done| done.ends_with('Z'), "abDcVcZ", true).unwrap(), "abDVZ");
}

#[test]
fn a_skeleton_opens_the_page_of_each_write_by_its_address() {
    let mut steps = trajectory("abcWdefZ");
    for (at, url) in [(0, "/first"), (1, "/form"), (5, "/list")] {
        Arc::make_mut(&mut steps[at].record).outcome = Outcome::Navigated;
        steps[at].to = Location { state: 0, url: url.into(), can_be_visited: true };
    }
    assert_eq!(letters(&records(&skeleton(&steps))), "open /formcWopen /listfZ");
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn only_the_needed_steps_are_left(explored in "[a-d]{0,30}X[a-d]{0,30}Y[a-dX]{0,30}Z") {
        prop_assert_eq!(check(in_order("XYZ"), &explored, false).unwrap(), "XYZ");
    }

    #[test]
    fn no_single_step_can_be_dropped_from_the_result(explored in "[a-d]{1,40}", salt in 1..50u32) {
        // A bug with no pattern to it, which some lists of steps show and others do not.
        let hash = |done: &str| done.bytes().fold(salt, |hash, byte| (hash * 31 + u32::from(byte)) % 1009);
        let shows = |done: &str| !done.is_empty() && hash(done) % 7 == hash(&explored) % 7;
        let shrunk = check(shows, &explored, false).unwrap();
        prop_assert!(shows(&shrunk));
        for dropped in 0..shrunk.len() - 1 {
            let shorter = format!("{}{}", &shrunk[..dropped], &shrunk[dropped + 1..]);
            prop_assert!(!shows(&shorter), "{} is shorter than {}", shorter, shrunk);
        }
    }

    #[test]
    fn without_a_reset_every_write_is_kept_and_nothing_else(explored in "[a-dV]{0,8}X[a-dV]{0,8}Z") {
        let expected: String = explored.chars().filter(char::is_ascii_uppercase).collect();
        prop_assert_eq!(check(in_order("XZ"), &explored, true).unwrap(), expected);
    }
}
