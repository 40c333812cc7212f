//! A session without an environment, and steps that no policy chose.

use domgym_env::{Config, Error, Interaction, OptionRef, Outcome, Session, SignalKind, Value, Verb, layout};

use crate::support::{Episode, Site};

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
async fn keys_cannot_reach_an_avoided_button_through_its_form() {
    const PAGE: &str = "<form action=/wipe><input aria-label=Reason><button type=button>Help</button>
        <button>Wipe all</button></form>";
    let mut episode =
        Episode::configured(&[("/", PAGE)], |config, _| config.avoid = vec!["wipe".into()]).await;
    for (control, keys, is_withheld) in [
        (0, "Enter", true),
        (0, "Tab Tab Space", true),
        (1, "Tab Enter", true),
        (1, "Enter", false),
        (0, "Space", false),
    ] {
        let step = episode.env.perform(&Interaction::keys(Some(control), keys).unwrap()).await.unwrap();
        assert_eq!(step.was_withheld, is_withheld, "{keys}: {:?}", step.record);
    }
    assert!(!episode.site.requests().iter().any(|request| request.contains("/wipe")));
}

#[tokio::test]
async fn a_refused_replay_is_no_try_of_its_control() {
    let page =
        r#"<button onclick="this.disabled = true">Pay</button><button onclick=this.remove()>Hide</button>"#;
    let mut episode = Episode::page(page).await;
    for button in ["Pay", "Hide"] {
        let clicked = episode.click(button).await.record;
        let step = episode.env.replay(&clicked).await.unwrap();
        assert_eq!((step.record.outcome, step.record.target()), (Outcome::Blocked, None));
        assert_eq!(
            (step.record.interaction.verb_name(), &step.record.description),
            ("click", &clicked.description)
        );
        assert_eq!(step.observation.view.slots[0].tries.total, 1);
    }
}

#[tokio::test]
async fn a_wrong_start_page_leaves_the_episode_as_it_was() {
    let mut episode = Episode::page(FORM).await;
    let totals = episode.env.totals();
    let error = episode.env.reset_on(1, Some(2)).await.unwrap_err();
    assert_eq!(error.to_string(), "there is no start page number 1");
    assert!(episode.env.is_running() && totals.states == 1);
    assert_eq!(episode.env.totals(), totals);
}

#[tokio::test]
async fn the_history_shows_no_verb_that_was_not_taken() {
    let mut episode = Episode::page(FORM).await;
    let columns = layout::history_columns();
    for (interaction, verbs) in [
        (Interaction::keys(None, "Control+k").unwrap(), &[][..]),
        (Interaction::Stroke(vec![[300, 300]]), &[]),
        (Interaction::Open("/".into()), &[]),
        (Interaction::On(2, Verb::Hover), &["verb.hover"]),
    ] {
        let observation = episode.env.perform(&interaction).await.unwrap().observation;
        let set = columns.iter().zip(observation.history.row(0)).filter(|(_, value)| **value == 1.0);
        let shown: Vec<_> = set.map(|(name, _)| name).filter(|name| name.starts_with("verb.")).collect();
        assert_eq!(shown, verbs, "{interaction:?}");
        assert_eq!(observation.view.page_tries, vec![0; observation.layout.page_verbs.len()]);
    }
}

#[test]
fn a_malformed_address_is_quoted_without_its_password() {
    let address = "http://ann:hunter22@localhost:port/";
    let config = Config { start_pages: vec![address.into()], ..Config::new("localhost:3000") };
    let message = Session::new(config).err().unwrap().to_string();
    assert!(message.starts_with(r#""http://localhost:port/" is not a web address"#), "{message}");
}
