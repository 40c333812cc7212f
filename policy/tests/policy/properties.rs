//! What holds on any page, and for any rules file.

use domgym_env::{Config, Flag, Observation, Outcome, Overlay, Page, Role};
use domgym_policy::{Decision, Hybrid, ModelPolicy, Policy, Random, RulePolicy, Rules};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::onnx::Graph;
use crate::support::{after, control, load_rules};

const NAMES: &[&str] = &["", "Save", "Close", "New item", "Search", "I agree", "提交", "×", "a\u{1b}[2J\nb"];
const OUTCOMES: &[Outcome] = &[Outcome::Changed, Outcome::NoEffect, Outcome::Navigated, Outcome::Blocked];

fn any_page() -> impl Strategy<Value = Page> {
    let flags = prop::collection::vec(select(Flag::ALL), 0..5);
    let place = (prop::option::of(0..2u32), prop::option::weighted(0.3, Just(0)));
    let any_control =
        (select(Role::ALL), select(NAMES), flags, place).prop_map(|(role, name, flags, place)| {
            let flags: Vec<_> = flags.iter().map(|flag| flag.name()).collect();
            let mut made = control(role.name(), name, &flags.join(" "));
            (made["form"], made["overlay"]) = (place.0.into(), place.1.into());
            serde_json::from_value(made).unwrap()
        });
    let status = select(&[200, 200, 404][..]);
    (prop::collection::vec(any_control, 0..12), any::<[bool; 4]>(), status).prop_map(
        |(controls, [modal, invited, loading, can_go_back], status)| Page {
            controls,
            overlays: vec![Overlay { text: "Hello".into(), modal, invited, ..Default::default() }],
            status: Some(status),
            loading,
            can_go_back,
            ..Page::default()
        },
    )
}

fn policies(seed: u64) -> [Box<dyn Policy>; 4] {
    let model = || Graph::default().load().unwrap();
    [
        Box::new(Random::new(seed)),
        Box::new(RulePolicy::new(Rules::builtin(), seed)),
        Box::new(ModelPolicy::new(model(), seed)),
        Box::new(Hybrid::new(Rules::builtin(), model(), 0.6, seed).unwrap()),
    ]
}

/// Follows the policy through the pages, with some slots' actions masked that would not be otherwise.
fn walk(policy: &mut dyn Policy, pages: &[Page], steps: &[(Index, Outcome, usize)]) -> Vec<Decision> {
    let mut observation = Observation::of_page(pages[0].clone(), None, &Config::default());
    let step = |(next, outcome, stride): &(Index, Outcome, usize)| {
        observation.mask.iter_mut().skip(1).step_by(*stride).for_each(|allowed| *allowed = 0);
        let decision = policy.decide(&observation).unwrap();
        assert!(observation.allows(decision.action), "{decision:?}");
        observation = after(&observation, decision.action, *outcome, next.get(pages).clone());
        decision
    };
    steps.iter().map(step).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn decisions_obey_the_mask_and_follow_from_the_seed(
        pages in prop::collection::vec(any_page(), 1..4),
        steps in prop::collection::vec((any::<Index>(), select(OUTCOMES), 1..30usize), 1..20),
        seed: u64,
    ) {
        for (mut policy, mut twin) in policies(seed).into_iter().zip(policies(seed)) {
            let decisions = walk(policy.as_mut(), &pages, &steps);
            for decision in &decisions {
                prop_assert!(decision.confidence > 0.0 && decision.confidence <= 1.0);
                prop_assert!(!decision.reason.is_empty() && !decision.reason.contains(char::is_control));
            }
            prop_assert_eq!(decisions, walk(twin.as_mut(), &pages, &steps));
        }
    }

    #[test]
    fn a_damaged_rules_file_loads_or_gets_one_line(
        start: Index,
        length in 0..40usize,
        noise in "[ -~\n]{0,4}",
    ) {
        let mut text: Vec<char> = include_str!("../../rules/default.yaml").chars().collect();
        let start = start.index(text.len());
        text.splice(start..text.len().min(start + length), noise.chars());
        match load_rules(&String::from_iter(text)) {
            Ok(rules) => prop_assert!(rules.names().count() > 0),
            Err(error) => prop_assert_eq!(error.to_string().lines().count(), 1, "{}", error),
        }
    }
}
