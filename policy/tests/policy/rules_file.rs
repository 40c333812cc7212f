//! Users' rules files: replacing, extending, and mistakes.

use domgym_env::Page;
use domgym_policy::{Error, Policy, RulePolicy, Rules};

use crate::support::{load_rules, observe, page};

fn reason(rules: &str, page: Page) -> String {
    RulePolicy::new(load_rules(rules).unwrap(), 1).decide(&observe(page)).unwrap().reason
}

#[test]
fn new_rules_go_first_and_namesakes_keep_their_place() {
    let rules = load_rules(
        "extends: default
disable: answer-consent-banner
rules:
  - {name: escape-overlay, do: reload, confidence: 0.1}
  - {name: second, after: close-overlay, do: tab, confidence: 0.1}
  - {name: third, after: close-overlay, do: tab, confidence: 0.1}
  - {name: first, do: tab, confidence: 0.1}",
    )
    .unwrap();
    let names: Vec<_> = rules.names().collect();
    assert_eq!(names[..5], ["first", "close-overlay", "second", "third", "escape-overlay"]);
    assert_eq!(names.len(), Rules::builtin().names().count() + 2);
}

#[test]
fn word_lists_can_be_added_to_cut_and_replaced() {
    let cases = [
        ("", "Neu", false),
        ("add_words: {create: [neu]}", "Neu", true),
        ("add_words: {create: [neu]}", "New", true),
        ("remove_words: {create: New}", "New", false),
        ("words: {create: [neu]}", "Neu", true),
        ("words: {create: []}", "New", false),
    ];
    for (change, name, matches) in cases {
        let reason = reason(&format!("extends: default\n{change}"), page(&[("link", name, "")]));
        assert_eq!(reason.starts_with("start-something-new"), matches, "{change}: {reason}");
    }
}

#[test]
fn page_conditions_look_at_address_text_and_labels() {
    let cases = [
        ("{url: /shop}", true),
        ("{url: '/^https:/'}", false),
        ("{not_url: [cart, shop]}", false),
        ("{text: 404}", true),
        ("{text: sold out, not_text: 缺货}", true),
        ("{text: out sold}", false),
        ("{labels: loading}", true),
        ("{labels: [loading, modal]}", false),
        ("{not_labels: [modal, loading]}", false),
    ];
    for (condition, holds) in cases {
        let rules = format!("rules: [{{name: it, page: {condition}, do: wait, confidence: 1}}]");
        let page = Page { text: "Item 404 is SOLD OUT.".into(), loading: true, ..page(&[]) };
        assert_eq!(reason(&rules, page).starts_with("it:"), holds, "{condition}");
    }
}

#[test]
fn mistakes_name_the_file_the_place_and_the_cause() {
    let rule = |rest: &str| format!("rules:\n  - name: mine\n    confidence: 0.9\n    {rest}");
    let cases = [
        (String::new(), "has no rules"),
        ("format: 2\nmacros: []".into(), "has format 2, but this version reads format 1"),
        ("format: 2\nextends: default".into(), "has format 2"),
        ("extends: defualt".into(), "line 1: extends: unknown value `defualt`; did you mean `default`?"),
        ("rules:\n\t- name: x".into(), "line 2: indented with a tab"),
        ("- name: x".into(), "expected keys such as `extends`"),
        ("words: {a: [x], a: [y]}".into(), "the list \"a\" is there twice"),
        (rule("do: clik"), "line 4: rules[0].do: unknown value `clik`; did you mean `click`?"),
        (
            rule("do: click\n    control: {role: buton}"),
            "line 5: rules[0].control.role: unknown value `buton`",
        ),
        (
            rule("do: click\n    contrl: {}"),
            "line 5: rules[0]: unknown key `contrl`; did you mean `control`?",
        ),
        (rule("do: pick"), "line 4: rules[0].do: unknown value `pick`"),
        (rule("do: click\n    control: {role: }"), "line 5: rules[0].control.role: needs a value"),
        (rule("do: wait\n    page:\n      labels:"), "rules[0].page.labels: needs a value"),
        (rule("do: click\n    control: {form: {status: }}"), "control.form.status: needs a value"),
        ("extends: default\nwords:\n  commit:".into(), "the list \"commit\" has no value"),
        (rule("why: no verb"), "`do` is missing"),
        (
            rule("do: click\n    control: {name: '/(a/'}"),
            r#"rule "mine": "/(a/" is not a regular expression: unclosed group"#,
        ),
        (rule("do: click\n    control: {name: $save}"), r#"rule "mine": unknown word list "save""#),
        (rule("do: back\n    control: {role: link}"), r#"rule "mine": `back` acts on the whole page"#),
        (rule("do: click\n    pick: tea"), r#"rule "mine": only `select`, `drag` and `type` take a `pick`"#),
        (rule("do: wait\n    patience: 0"), r#"rule "mine": patience must be at least 1"#),
        (rule("do: wait\n    after: yours"), r#"rule "mine": after: unknown rule "yours""#),
        (rule("do: wait\n  - {name: mine, do: tab, confidence: 1}"), r#"rule "mine" is there twice"#),
        (rule("do: wait").replace("0.9", "90"), r#"rule "mine": confidence is 90, but must be above 0"#),
        (rule("do: wait").replace("0.9", ".nan"), r#"rule "mine": confidence is NaN"#),
        ("extends: default\ndisable: [submit]".into(), r#"disable: unknown rule "submit"; the rules are "#),
        ("extends: default\nadd_words: {comit: [ok]}".into(), r#"add_words: unknown word list "comit""#),
        ("extends: default\nremove_words: {commit: zap}".into(), r#""zap" is not in the list "commit""#),
    ];
    for (text, cause) in cases {
        let error = load_rules(&text).unwrap_err();
        assert!(matches!(error, Error::Rules { .. }) && error.is_usage());
        let message = error.to_string();
        assert!(message.contains("rules.yaml: ") && message.contains(cause), "{message}");
    }
    let missing = Rules::load("/nowhere/rules.yaml".as_ref()).unwrap_err().to_string();
    assert!(missing.starts_with("/nowhere/rules.yaml: cannot be read"), "{missing}");
}

#[test]
fn the_manuals_examples_load() {
    let manual = include_str!("../../../docs/reference/rules.md");
    let examples: Vec<_> =
        manual.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(!examples.is_empty());
    for example in examples {
        load_rules(example).unwrap();
    }
}
