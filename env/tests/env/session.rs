//! A session without an environment, and steps that no policy chose.

use domgym_env::{
    Error, Interaction, OptionRef, Outcome, PageVerb, Session, SignalKind, Value, Verb, layout,
};

use crate::support::{Site, Visit};

const FORM: &str = r#"<input aria-label=Password type=password>
    <select aria-label=Size onchange="out.append(selectedIndex)"><option>M<option>L<option>L</select>
    <button onclick=missing()>Save</button><a href=/logout>Log out</a><p id=out></p>"#;

#[tokio::test]
async fn a_session_takes_steps_and_replays_them_with_no_environment() {
    let site = Site::new(&[("/", FORM)]).await;
    let mut session = Session::new(site.config()).unwrap();
    let click = Interaction::On(2, Verb::Click);
    assert!(matches!(session.perform(&click).await, Err(Error::NeedsReset)));
    session.open(0, 1, 1).await.unwrap();

    let (typed, _) = session.perform(&Interaction::Type(0, Value::given("hunter22"))).await.unwrap();
    assert_eq!(typed.description, r#"type "[secret]" into textbox "Password""#);
    let second_l = OptionRef { text: "L".into(), index: Some(2) };
    session.perform(&Interaction::Select(1, second_l)).await.unwrap();
    assert!(session.page().text.ends_with('2'), "{}", session.page().text);
    let (saved, reaction) = session.perform(&click).await.unwrap();
    assert_eq!((saved.outcome, reaction.signals[0].kind), (Outcome::Error, SignalKind::Exception));

    let (left, reaction) = session.perform(&Interaction::On(3, Verb::Click)).await.unwrap();
    assert!(left.outcome == Outcome::Blocked && reaction.was_withheld);
    assert!(!site.requests().contains(&"GET /logout".to_owned()));
    let error = session.perform(&Interaction::On(9, Verb::Click)).await.unwrap_err();
    assert_eq!(error.to_string(), "the page has no control number 9");

    session.open(0, 1, 2).await.unwrap();
    assert_eq!(session.replay(&saved).await.unwrap().0.outcome, Outcome::Error);
}

#[tokio::test]
async fn the_history_shows_no_verb_that_was_not_taken() {
    let mut visit = Visit::page(FORM).await;
    let columns = layout::history_columns();
    for (interaction, verbs) in [
        (Interaction::keys(None, "Control+k").unwrap(), &[][..]),
        (Interaction::Stroke(vec![[300, 300]]), &[]),
        (Interaction::Open("/".into()), &[]),
        (Interaction::On(2, Verb::Hover), &["verb.hover"]),
    ] {
        let observation = visit.env.perform(&interaction).await.unwrap().observation;
        let set = columns.iter().zip(observation.history.row(0)).filter(|(_, value)| **value == 1.0);
        let shown: Vec<_> = set.map(|(name, _)| name).filter(|name| name.starts_with("verb.")).collect();
        assert_eq!(shown, verbs, "{interaction:?}");
        assert_eq!(observation.view.page_tries, [0; PageVerb::ALL.len()]);
    }
}
