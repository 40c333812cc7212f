//! Each verb does to the page what a person's input would.

use domgym_env::{Action, InputMode, Interaction, Outcome, Verb};

use crate::support::Episode;

/// Takes the actions, and compares what the page wrote into `#out`, which it gets as its last element.
async fn check(html: &str, actions: &[&str], written: &str) {
    let mut episode = Episode::page(&format!("{html}<p>out: <span id=out></span>")).await;
    for action in actions {
        let step = episode.act(action).await;
        assert_eq!(step.record.obstacle, None, "{action}");
    }
    assert_eq!(episode.text().rsplit_once("out:").unwrap().1.trim(), written);
}

#[tokio::test]
async fn clicks_are_trusted_and_complete() {
    let html = r#"<div style="height:3000px"></div><button id=b>Go</button><script>
        for (const type of ['pointerdown', 'mousedown', 'focus', 'mouseup', 'click'])
          b.addEventListener(type, event => event.isTrusted && out.append(type + ' '))</script>"#;
    check(html, &[r#"click button "Go""#], "pointerdown mousedown focus mouseup click").await;
}

#[tokio::test]
async fn input_from_inside_the_page_leaves_the_same_page_as_trusted_input() {
    let form = r#"<form action=/done><input name=title aria-label=Title maxlength=6 onchange="out.append('changed ')">
        <div style="height:3000px"></div><label><input type=checkbox name=agreed> Agree</label>
        <button type=button id=later>Later</button><button>Send</button></form><p id=out></p><script>
        for (const type of ['pointerdown', 'mousedown', 'focus', 'mouseup', 'click'])
          later.addEventListener(type, () => setTimeout(() => out.append(type + ' '), 300));
        later.onclick = event => document.title = event.isTrusted</script>"#;
    let mut seen = Vec::new();
    for (input, trusted) in [(InputMode::Trusted, "true"), (InputMode::Page, "false")] {
        let pages = [("/", form), ("/done", "<p>Thanks")];
        let mut episode = Episode::configured(&pages, |config, _| config.input = input).await;
        episode.act(r#"type into textbox "Title""#).await;
        episode.act(r#"click checkbox "Agree""#).await;
        episode.click("Later").await;
        assert!(episode.text().ends_with("changed pointerdown mousedown focus mouseup click"));
        assert_eq!(episode.now().title, trusted);
        assert_eq!(episode.click("Send").await.record.outcome, Outcome::Navigated);
        assert_eq!(episode.text(), "Thanks");
        seen.extend(episode.site.requests().into_iter().filter(|line| line.contains("agreed=on")));
    }
    assert_eq!(seen, [seen[0].clone(), seen[0].clone()]);
}

#[tokio::test]
async fn double_and_right_clicks_go_where_they_are_listened_for() {
    let html = r#"<p ondblclick="out.append('double ')">Title</p>
        <p oncontextmenu="out.append('right'); return false">File</p>"#;
    check(html, &[r#"double-click clickable "Title""#, r#"right-click clickable "File""#], "double right")
        .await;
}

#[tokio::test]
async fn hovering_reveals_a_menu_whose_entry_can_then_be_clicked() {
    let html = r#"<style>nav ul { display: none; margin: 0 } nav:hover ul { display: block }</style>
        <nav style="width:12em">Products<ul><li><button onclick="out.append('price')">Pricing</button></ul></nav>"#;
    check(html, &[r#"hover over clickable "Products""#, r#"click button "Pricing""#], "price").await;
}

#[tokio::test]
async fn a_hover_menu_is_found_however_it_is_hidden() {
    for style in [
        "ul { opacity: 0; pointer-events: none } .menu:hover > ul { opacity: 1; pointer-events: auto }",
        "ul { max-height: 0; overflow: hidden } .menu:hover ul { max-height: 9em }",
        "ul { position: absolute; left: -999em } .menu:hover ul { left: auto }",
        "ul { display: none } .menu { &:hover ul { display: block } }",
        "ul { display: none; &:is(:where(.menu):hover *) { @media (hover: hover) { display: block } } }",
    ] {
        let html = format!(
            r#"<style>ul {{ margin: 0 }} {style}</style>
            <div class=menu aria-label=Products>Products<ul><li><button onclick="out.append('price')">Pricing</button></ul></div>"#
        );
        check(&html, &[r#"hover over clickable "Products""#, r#"click button "Pricing""#], "price").await;
    }
}

#[tokio::test]
async fn typing_replaces_the_text_and_presses_a_key() {
    let mut episode = Episode::page(
        r#"<input aria-label=Title value=old onkeyup="out.textContent = event.isTrusted && value">
        <div contenteditable aria-label=Body><p>old</p></div><input type=date aria-label=Day min=2031-03-01 max=2031-03-01>
        <p id=out></p>"#,
    )
    .await;
    for field in ["Title", "Body", "Day"] {
        let typed = episode
            .act(&format!("type into textbox \"{field}\""))
            .await
            .record
            .interaction
            .argument()
            .unwrap()
            .into_owned();
        assert_eq!(episode.control(field).value, typed);
    }
    assert!(episode.text().ends_with(&episode.control("Title").value));
    assert_eq!(episode.control("Day").value, "2031-03-01");
    for field in ["Title", "Body", "Day"] {
        episode.act(&format!("clear textbox \"{field}\"")).await;
        assert_eq!(episode.control(field).value, "");
    }
}

#[tokio::test]
async fn a_key_is_pressed_for_whoever_listens_for_one() {
    for listens in [
        "document.addEventListener('keydown', note)",
        "window.onkeypress = note",
        "document.forms[0].onkeyup = note",
    ] {
        let html = format!(
            "<form><input aria-label=Title></form><script>const note = () => out.append('key'); {listens}</script>"
        );
        check(&html, &[r#"type into textbox "Title""#], "key").await;
    }
}

#[tokio::test]
async fn keys_reach_the_focused_control() {
    let html = r#"<form onsubmit="out.append('submit '); return false">
        <input aria-label=Find value=x onkeydown="out.append(event.code + ' ')"></form><p role=option>Hint</p>"#;
    let actions = [r#"press Enter in textbox "Find""#, "press ArrowDown", "press Escape", "press Tab"];
    check(html, &actions, "Enter submit ArrowDown Escape Tab").await;
}

#[tokio::test]
async fn an_option_is_a_second_pick_and_the_first_leaves_the_page_alone() {
    let mut episode = Episode::page(
        r#"<select aria-label=Plan onfocus="out.append('focus ')" onchange="out.append(value)">
        <option>free<option disabled>legacy<option>team</select><p id=out></p>"#,
    )
    .await;
    assert_eq!(episode.act(r#"select in select "Plan""#).await.record.outcome, Outcome::Pending);
    assert_eq!(episode.offered(), [r#"select "free" in select "Plan""#, r#"select "team" in select "Plan""#]);
    assert_eq!(episode.text(), "");
    episode.act(r#"select "team" in select "Plan""#).await;
    assert_eq!((episode.text(), episode.control("Plan").value.as_str()), ("focus team", "team"));
}

#[tokio::test]
async fn a_slider_is_moved() {
    let html = r#"<input type=range max=40 aria-label=Size onchange="out.append(value)">"#;
    check(html, &[r#"select in slider "Size""#, r#"select "maximum" in slider "Size""#], "40").await;
}

#[tokio::test]
async fn a_file_is_given_to_an_input_or_to_a_chooser_that_the_page_opens() {
    let html = r#"<input type=file aria-label=Photo accept=image/png
          onchange="createImageBitmap(files[0]).then(() => out.append('image '))">
        <button onclick="const input = document.createElement('input'); input.type = 'file'; input.accept = '.csv'
          input.onchange = () => out.append(input.files[0].name.split('.').pop()); input.click()">Import</button>"#;
    check(html, &[r#"upload to file "Photo""#, r#"click button "Import""#], "image csv").await;
}

#[tokio::test]
async fn things_are_dragged_natively_and_by_the_mouse() {
    let native = r#"<p draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
        <p ondragover="return false" ondrop="out.append(event.dataTransfer.getData('text'))">Done</p>"#;
    check(native, &[r#"drag clickable "Card""#, r#"drag clickable "Card" onto clickable "Done""#], "card")
        .await;
    let by_mouse = r#"<p style="cursor:move" onmousedown="window.held = 1; return false">Card</p>
        <p class=dropzone onmouseup="held && out.append('dropped')">Done</p>"#;
    check(
        by_mouse,
        &[r#"drag clickable "Card""#, r#"drag clickable "Card" onto clickable "Done""#],
        "dropped",
    )
    .await;
}

#[tokio::test]
async fn a_drag_that_carries_no_data_drops_and_frees_the_mouse() {
    let html = r#"<p draggable=true>Card</p><p ondragover="return false" ondrop="out.append('dropped ')">Done</p>
        <button onclick="out.append('clicked')">Next</button>"#;
    let drag = [r#"drag clickable "Card""#, r#"drag clickable "Card" onto clickable "Done""#];
    check(html, &[drag[0], drag[1], r#"click button "Next""#], "dropped clicked").await;
}

#[tokio::test]
async fn a_pane_scrolls_by_itself() {
    let html = r#"<div aria-label=Terms style="height:100px;overflow:auto" onscroll="out.textContent = scrollTop">
        <div style="height:900px"></div></div>"#;
    check(
        html,
        &[r#"scroll down pane "Terms""#, r#"scroll down pane "Terms""#, r#"scroll up pane "Terms""#],
        "80",
    )
    .await;
}

#[tokio::test]
async fn back_and_reload_stay_within_the_episode() {
    let counter = "<script>document.write(sessionStorage.loads = +(sessionStorage.loads ?? 0) + 1)</script>";
    let mut episode = Episode::pages(&[("/", r#"<a href="/next">Next</a>"#), ("/next", counter)]).await;
    assert!(!episode.offered().contains(&"go back".to_owned()));
    episode.act(r#"click link "Next""#).await;
    assert_eq!((episode.act("reload").await.record.outcome, episode.text()), (Outcome::Navigated, "2"));
    episode.act("go back").await;
    assert_eq!(episode.text(), "Next");
    assert!(!episode.now().can_go_back);
}

#[tokio::test]
async fn a_popup_becomes_the_page_until_it_closes() {
    let pages = [
        (
            "/",
            r#"<button onclick="window.open('/popup')">Choose</button> <a target=_blank href="/popup">Tab</a><p id=out>"#,
        ),
        ("/popup", r#"<button onclick="opener.out.append('picked'); window.close()">Pick</button>"#),
    ];
    let mut episode = Episode::pages(&pages).await;
    assert_eq!(episode.click("Choose").await.record.outcome, Outcome::Navigated);
    episode.click("Pick").await;
    assert_eq!(episode.text(), "Choose Tab picked");
    episode.act(r#"click link "Tab""#).await;
    assert_eq!(episode.text(), "Pick");
    episode.act("go back").await;
    assert_eq!(episode.text(), "Choose Tab picked");
}

#[tokio::test]
async fn outcomes_and_rewards_tell_what_an_action_did() {
    let mut episode = Episode::page(
        r#"<button>Dead</button><button onclick="quiet()">Quiet</button><p id=clock></p>
        <script>function quiet() {} setInterval(() => clock.textContent = Date.now(), 100)</script>"#,
    )
    .await;
    let dead = episode.click("Dead").await;
    assert_eq!((dead.record.outcome, dead.reward.total()), (Outcome::NoEffect, -0.1));
    let first = episode.click("Quiet").await;
    assert_eq!((first.record.outcome, first.new_functions), (Outcome::Changed, 1));
    let again = episode.click("Quiet").await;
    assert_eq!(
        (again.record.outcome, again.reward.no_effect, again.reward.repeat),
        (Outcome::NoEffect, -0.1, -0.1)
    );
    let masked = episode.env.step(Action::Slot(9, Verb::Click)).await.unwrap();
    assert_eq!(masked.record.outcome, Outcome::Blocked);
}

#[tokio::test]
async fn an_inline_script_that_another_page_has_run_is_no_new_code() {
    let page = r#"<a href=/same>Same</a><a href=/other>Other</a><script>(function greet() {})()</script>"#;
    let other = "<script>(function part() {})()</script>";
    let mut episode = Episode::pages(&[("/", page), ("/same", page), ("/other", other)]).await;
    assert_eq!(episode.act(r#"click link "Same""#).await.new_functions, 0);
    assert_eq!(episode.act(r#"click link "Other""#).await.new_functions, 1);
}

#[tokio::test]
async fn a_recorded_action_is_replayed_on_a_page_with_other_ids_and_layout() {
    let mut episode =
        Episode::page(r#"<p><button id=x81 onclick="textContent = 'Saved'">Save</button>"#).await;
    let record = episode.click("Save").await.record;
    let mut other = Episode::page(
        r#"<button>Help</button><div style="margin:90px"><button id=q27 onclick="textContent = 'Saved'">Save</button></div>"#,
    )
    .await;
    other.env.replay(&record).await.unwrap();
    assert_eq!(other.text(), "Help Saved");
    assert_eq!(other.env.replay(&record).await.unwrap().record.outcome, Outcome::Blocked);
}

#[tokio::test]
async fn a_run_of_keys_edits_the_text_and_gives_the_page_its_shortcuts() {
    let html = r#"<textarea aria-label=Note>one</textarea><p id=out></p>
        <script>addEventListener("keydown", event => event.ctrlKey && out.append(`${event.key} ${event.code} ${event.shiftKey}.`))</script>"#;
    let mut episode = Episode::page(html).await;
    let keys = "End Space ( a b Backspace Home Shift+ArrowRight 1 Control+Shift+k";
    let step = episode.env.perform(&Interaction::keys(Some(0), keys).unwrap()).await.unwrap();
    assert_eq!((step.record.outcome, episode.control("Note").value.as_str()), (Outcome::Changed, "1ne (a"));
    assert!(episode.text().ends_with("k KeyK true."), "{}", episode.text());
}

#[tokio::test]
async fn keys_do_not_press_what_is_to_be_avoided() {
    let html = r#"<button autofocus onclick="textContent = 'Gone'">Log out</button>"#;
    let mut episode = Episode::page(html).await;
    for keys in ["Enter", "a Space"] {
        let step = episode.env.perform(&Interaction::keys(None, keys).unwrap()).await.unwrap();
        assert_eq!((step.record.outcome, episode.text()), (Outcome::Blocked, "Log out"), "{keys}");
    }
}

#[tokio::test]
async fn a_large_drawing_is_a_surface_that_takes_a_stroke() {
    let html = r#"<body style="margin:0"><canvas id=pad width=300 height=200></canvas><svg width=40 height=40></svg>
        <button><svg width=200 height=100></svg></button><p id=out></p><script>
        for (const type of ['mousedown', 'mousemove', 'mouseup'])
          pad.addEventListener(type, event => (event.buttons || type == 'mouseup') && out.append(`${type} ${event.x} `))</script>"#;
    let mut episode = Episode::page(html).await;
    let rects: Vec<_> = episode.now().surfaces.iter().map(|surface| surface.rect).collect();
    assert_eq!(rects, [[0.0, 0.0, 300.0, 200.0]]);
    episode.env.perform(&Interaction::Stroke(vec![[10, 10], [50, 60], [90, 20]])).await.unwrap();
    assert_eq!(episode.text(), "mousedown 10 mousemove 50 mousemove 90 mouseup 90");
}
