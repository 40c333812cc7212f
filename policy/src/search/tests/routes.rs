use domgym_env::Page;

use super::{Run, only, page};
use crate::Source;
use crate::search::Next;

const OPEN: &str = "open /second";
const HOME: &str = "click button \"/\"";
const SECOND: &str = "click button \"/second\"";

/// Three pages in a ring, walked until only the second's other buttons are untried. It ends on the third.
fn ring(second: Page) -> Run {
    let mut run =
        Run::new(vec![page("/", &["/second"]), second, page("/end", &["/"])], only(&["click"]), true, 1);
    run.click(&["/second", "/end", "/", "/second", "/end", "/", "/second", "/end"]);
    // Waiting is an action too.
    for _ in 0..3 {
        run.take(&crate::Move::Replay(domgym_env::Record::wait().into()), Source::Model);
    }
    run
}

fn with_untried_button() -> Run {
    ring(page("/second", &["/end", "untried"]))
}

fn returns(run: &Run) -> usize {
    run.log.iter().filter(|(source, _)| *source == Source::Return).count()
}

#[test]
fn a_state_with_an_untried_action_is_opened_by_its_address_and_the_action_is_taken() {
    let mut run = with_untried_button();
    assert_eq!(run.explore(2), [OPEN, "click button \"untried\""]);
    assert_eq!(returns(&run), 1);
}

#[test]
fn after_its_address_has_failed_a_state_is_reached_by_known_steps() {
    let mut run = with_untried_button();
    assert!(matches!(run.next(), Next::Step(_)));
    run.scheduler.abort(&mut run.graph);
    run.restart(None);
    assert_eq!(run.explore(2), [SECOND, "click button \"untried\""]);
    assert_eq!(returns(&run), 1);
}

#[test]
fn a_state_that_nothing_leads_to_from_here_is_reached_by_a_new_episode() {
    let popup = Page { is_popup: true, ..page("/second", &["/end", "untried"]) };
    let start = Page { is_popup: true, ..page("/", &["/second"]) };
    let mut run = Run::new(vec![start, popup, page("/end", &[])], only(&["click"]), true, 1);
    run.click(&["/second", "/end"]);
    let Next::Restart(Some(route)) = run.next() else { panic!("no restart") };
    assert_eq!(route.start_page, Some(0));
    run.restart(Some(route));
    assert_eq!(run.explore(2), [SECOND, "click button \"untried\""]);
}

#[test]
fn a_return_stops_at_an_untried_action_on_its_way() {
    let popup = |page| Page { is_popup: true, ..page };
    let site = vec![
        popup(page("/", &["/second"])),
        popup(page("/second", &["/end", "untried"])),
        page("/end", &["/"]),
    ];
    let mut run = Run::new(site, only(&["click"]), true, 1);
    run.click(&["/second", "/end", "/", "/second", "/end"]);
    let mut link = super::control("link", "New");
    link.href = Some("http://a/new".into());
    run.site[0].controls.push(link);
    assert_eq!(run.explore(2), [HOME, "click link \"New\""]);
}

#[test]
fn a_state_that_has_gone_is_given_up() {
    let mut run = with_untried_button();
    run.site.remove(1);
    run.explore(300);
    let attempts = |run: &Run| {
        run.log.iter().filter(|it| it.0 == Source::Return && [OPEN, SECOND].contains(&&*it.1)).count()
    };
    assert!((1..=6).contains(&attempts(&run)), "{:?}", run.log);
}

#[test]
fn nothing_returns_to_an_error_page() {
    let mut run = ring(Page { status: Some(500), ..page("/second", &["/end", "untried"]) });
    run.explore(100);
    assert!(
        !run.log.iter().any(|it| it.0 == Source::Return && [OPEN, SECOND].contains(&&*it.1)),
        "{:?}",
        run.log
    );
}

#[test]
fn a_later_run_keeps_the_states_and_goes_first_for_what_no_run_has_tried() {
    let mut run = with_untried_button();
    let stored = serde_json::to_string(&run.graph.for_next_run()).unwrap();
    run.graph = serde_json::from_str(&stored).unwrap();
    run.restart(None);
    assert_eq!(run.graph.map().states.iter().map(|state| state.visits).collect::<Vec<_>>(), [1, 0, 0]);
    let unused: Vec<_> = run.graph.unreached().into_iter().map(|it| it.description).collect();
    assert_eq!(unused, ["button \"untried\""]);
    assert_eq!(run.explore(2), [SECOND, "click button \"untried\""]);
}

#[test]
fn the_map_merges_a_state_into_the_one_that_it_is_like() {
    let mut run = with_untried_button();
    let [first, second, end] = run.graph.map().states.iter().map(|it| it.id).collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert_eq!(run.graph.merge_state(end, Some(second)), second);
    assert_eq!(run.graph.merge_state(end, Some(first)), second);
    let map = run.graph.map();
    assert_eq!(map.states.iter().map(|it| (it.visits, it.untried)).collect::<Vec<_>>(), [(3, 0), (9, 1)]);
    let edges: Vec<_> = map.edges.iter().map(|edge| (edge.from, edge.to, edge.count)).collect();
    assert_eq!(edges, [(first, second, 3), (second, first, 2)]);
}

#[test]
fn a_button_that_has_become_one_of_several_is_no_reason_to_keep_returning() {
    let mut run = with_untried_button();
    let controls = &mut run.site[1].controls;
    controls.push(controls[1].clone());
    run.explore(60);
    let stale = run.graph.nodes[1].actions.values().filter(|keys| !run.graph.counts.has_tried(keys.kind));
    assert_eq!(stale.count(), 0, "{:?}", run.log);
}
