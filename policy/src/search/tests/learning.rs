use super::{Run, control, only, page};
use crate::Model;
use crate::search::Valuer;

/// Four pages with many buttons, of which one on each reaches code.
fn wide_site(seed: u64) -> Run {
    let paths = ["/a", "/b", "/c", "/d"];
    let inner = paths.map(|path| {
        let idle = ('a'..='l').map(|letter| format!("{letter}{} idle", &path[1..]));
        let names: Vec<_> = idle.chain([format!("code {}", &path[1..]), "/".into()]).collect();
        page(path, &names.iter().map(String::as_str).collect::<Vec<_>>())
    });
    Run::new([page("/", &paths)].into_iter().chain(inner).collect(), only(&["click"]), true, seed)
}

fn start_from_itself(run: &mut Run) {
    let stored = serde_json::to_string(&std::mem::take(&mut run.graph).for_next_run()).unwrap();
    run.graph = serde_json::from_str(&stored).unwrap();
    run.code.clear();
    run.restart(None);
}

#[test]
fn a_later_run_goes_first_for_what_has_reached_code() {
    for seed in 0..5 {
        let mut run = wide_site(seed);
        run.explore(150);
        assert_eq!(run.code.len(), 4);
        for _ in ["second", "third"] {
            start_from_itself(&mut run);
            let steps = run.explore(12);
            assert_eq!(run.code.len(), 4, "{steps:?}");
        }
    }
}

#[test]
fn what_a_short_run_did_not_come_to_is_kept_for_the_next() {
    let mut run = wide_site(1);
    run.explore(150);
    start_from_itself(&mut run);
    run.explore(2);
    start_from_itself(&mut run);
    let steps = run.explore(12);
    assert_eq!(run.code.len(), 4, "{steps:?}");
}

#[test]
fn an_action_that_no_longer_reaches_code_is_not_repeated() {
    let mut run = wide_site(1);
    run.explore(150);
    let code = run.code.clone();
    start_from_itself(&mut run);
    run.code = code;
    assert_eq!(run.explore(40).iter().filter(|step| step.contains("code")).count(), 4);
}

#[test]
fn a_forms_first_entry_is_credited_with_what_its_button_reaches() {
    let mut form = page("/", &["code"]);
    form.controls.insert(0, control("textbox", "Name"));
    let mut run = Run::new(vec![form], only(&["click", "type"]), true, 1);
    let valuer = Valuer::new(Model::load("explorer").unwrap(), true);
    run.valuer = Some(valuer.clone());
    run.restart(None);
    run.policy.script = vec!["type into textbox \"Name\"".into()];
    run.explore(1);
    run.click(&["code"]);
    let [sample] = &valuer.take_samples()[..] else { panic!("{:?}", run.log) };
    assert!(sample.observation.view.describe(sample.action).starts_with("type"));
    assert_eq!(sample.reward, (super::CODE as f32).sqrt());
}

#[test]
fn a_role_that_has_paid_is_tried_first() {
    let codes_in_time = |learns: bool, seed: u64| {
        let mut only_page = page("/", &[]);
        for it in 'a'..='z' {
            let pair =
                [control("tab", &format!("code {it}{it}")), control("button", &format!("idle {it}{it}"))];
            only_page.controls.extend(pair);
        }
        let mut run = Run::new(vec![only_page], only(&["click"]), true, seed);
        run.valuer = learns.then(|| Valuer::new(Model::load("explorer").unwrap(), false));
        run.restart(None);
        run.explore(26);
        run.code.len()
    };
    let [without, with]: [usize; 2] =
        [false, true].map(|learns| (0..5).map(|seed| codes_in_time(learns, seed)).sum());
    assert!(4 * with > 5 * without, "{with} against {without}");
}
