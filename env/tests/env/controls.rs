//! Each kind of control is found, named and masked rightly.

use domgym_env::{Extent, Flag, Label};

use crate::support::Episode;

async fn check(html: &str, usable: &[&str]) {
    assert_eq!(Episode::page(html).await.usable(), usable);
}

#[tokio::test]
async fn controls_are_found_by_tag_and_role() {
    check(
        r#"<a href="/a">Home</a><a>no address</a><button>Go</button><input type=submit><input type=hidden>
        <details><summary>More</summary><button>Folded</button></details><div role=tab>Info</div>
        <span role=switch aria-checked=false>Dark</span><div contenteditable aria-label=Note></div>
        <select aria-label=Plan><option>free</select><input type=range aria-label=Volume>"#,
        &[
            r#"link "Home""#,
            r#"button "Go""#,
            r#"button "Submit""#,
            r#"button "More""#,
            r#"tab "Info""#,
            r#"checkbox "Dark""#,
            r#"textbox "Note""#,
            r#"select "Plan""#,
            r#"slider "Volume""#,
        ],
    )
    .await;
}

#[tokio::test]
async fn controls_are_found_by_listeners_and_cursor() {
    check(
        r#"<p>Read <span id=a>one</span>, <span id=b>two</span>, <span id=c>none</span> or <b onclick="">three</b>.
        <div style="cursor:pointer">Card <b>title</b></div><ul id=list><li>First<li>Second</ul>
        <div id=shell><button>Inner</button></div>
        <script>const f = () => {}; a.addEventListener('click', f); b.onmousedown = f
        c.addEventListener('click', f); c.removeEventListener('click', f)
        list.addEventListener('click', f); shell.addEventListener('click', f)</script>"#,
        &[
            r#"clickable "one""#,
            r#"clickable "two""#,
            r#"clickable "three""#,
            r#"clickable "Card title""#,
            r#"clickable "First""#,
            r#"clickable "Second""#,
            r#"button "Inner""#,
        ],
    )
    .await;
}

#[tokio::test]
async fn what_cannot_be_seen_is_not_offered() {
    check(
        r#"<button hidden>a</button><button style="visibility:hidden">b</button>
        <a href="/" style="position:absolute;left:-9999px">c</a>
        <div style="height:0;overflow:hidden"><button>d</button></div>
        <div style="position:fixed;left:100%"><button>e</button></div>
        <div style="opacity:0;pointer-events:none"><button>f</button></div>
        <div style="height:0;overflow:hidden"><button style="position:absolute;top:90px">Escapes</button></div>
        <div style="height:3000px"></div><button>Far</button>"#,
        &[r#"button "Escapes""#, r#"button "Far""#],
    )
    .await;
}

#[tokio::test]
async fn text_that_is_folded_away_is_not_read() {
    let html = r#"<p>Question<div style="max-height:0;overflow:hidden"><p>Answer</div>
        <div style="height:20px;overflow:auto"><p style="margin-top:900px">Scrolled</div>"#;
    assert_eq!(Episode::page(html).await.text(), "Question Scrolled");
}

#[tokio::test]
async fn names_come_from_wherever_a_person_would_read_them() {
    check(
        r#"<label for=a>Email</label><input id=a><label>Plan <select><option>free</select></label>
        <p id=t>Billing city</p><input aria-labelledby=t><input placeholder=Search>
        <table><tr><td>Surname<td><input></table><p><input type=checkbox> I agree</p>
        <button><img alt=Print width=9 height=9></button><button title=Settings style="padding:9px"></button>
        <button><i class="fa fa-trash" style="padding:9px"></i></button>"#,
        &[
            r#"textbox "Email""#,
            r#"select "Plan""#,
            r#"textbox "Billing city""#,
            r#"textbox "Search""#,
            r#"textbox "Surname""#,
            r#"checkbox "I agree""#,
            r#"button "Print""#,
            r#"button "Settings""#,
            r#"button "trash""#,
        ],
    )
    .await;
}

#[tokio::test]
async fn disabled_and_covered_controls_are_masked() {
    let episode = Episode::page(
        r#"<button disabled>Off</button><fieldset disabled><input aria-label=Inside></fieldset>
        <div role=button aria-disabled=true>Greyed</div>
        <div style="position:relative"><button>Under</button><div style="position:absolute;inset:0"></div></div>"#,
    )
    .await;
    assert!(["Off", "Inside", "Greyed"].iter().all(|name| episode.control(name).is(Flag::Disabled)));
    assert!(episode.control("Under").is(Flag::Covered));
    assert!(episode.offered().iter().all(|action| !action.contains('"')), "{:?}", episode.offered());
}

#[tokio::test]
async fn a_styled_checkbox_is_used_through_its_label() {
    let mut episode = Episode::page(
        r#"<label><input type=checkbox style="display:none"> Gift wrap</label>
        <input id=s type=checkbox style="position:absolute;opacity:0;width:0;height:0"><label for=s>Express</label>"#,
    )
    .await;
    assert_eq!(episode.usable(), [r#"checkbox "Gift wrap""#, r#"checkbox "Express""#]);
    episode.act(r#"click checkbox "Express""#).await;
    assert!(episode.control("Express").is(Flag::Checked) && !episode.control("Gift wrap").is(Flag::Checked));
}

#[tokio::test]
async fn shadow_roots_open_and_closed_are_entered() {
    let mut episode = Episode::page(
        r#"<div id=a>Slotted</div><div id=b></div><p id=out></p><script>
        a.attachShadow({mode: 'open'}).innerHTML = `<button onclick="out.append('a')"><slot></slot></button>`
        b.attachShadow({mode: 'closed'}).innerHTML = `<button onclick="out.append(b.shadowRoot)">Closed</button>`
        </script>"#,
    )
    .await;
    episode.click("Slotted").await;
    episode.click("Closed").await;
    assert_eq!(episode.text(), "Slotted Closed anull");
}

#[tokio::test]
async fn frames_are_entered_when_nested_transformed_or_of_an_allowed_site() {
    let pages = [
        (
            "/",
            r#"<button>Before</button><div style="height:1500px"></div><div style="transform:rotate(25deg) scale(.6)">
            <iframe src="/middle" width=500 height=300 style="border:14px solid;padding:9px"></iframe></div>
            <button>After</button>"#,
        ),
        ("/middle", r#"<iframe src="{{other}}/inner" style="margin:60px"></iframe>"#),
        (
            "/inner",
            r#"<button style="margin:40px" onclick="textContent = 'Paid'">Pay</button><input aria-label=Card>"#,
        ),
    ];
    let mut episode =
        Episode::configured(&pages, |config, site| config.allow = vec![site.other.clone()]).await;
    assert_eq!(
        episode.usable(),
        [r#"button "Before""#, r#"button "Pay""#, r#"textbox "Card""#, r#"button "After""#]
    );
    episode.click("Pay").await;
    let typed =
        episode.act(r#"type into textbox "Card""#).await.record.interaction.argument().unwrap().into_owned();
    assert!(episode.control("Paid").usable());
    assert_eq!(episode.control("Card").value, typed);

    assert_eq!(Episode::pages(&pages).await.usable(), [r#"button "Before""#, r#"button "After""#]);
}

#[tokio::test]
async fn a_dialog_that_lies_over_part_of_a_frame_covers_the_controls_there() {
    let pages = [
        (
            "/",
            r#"<iframe src="/inner" width=900 height=600></iframe><div role=dialog
            style="position:fixed;left:0;top:0;width:400px;height:500px;background:white"><button>Done</button></div>"#,
        ),
        ("/inner", r#"<button>Under</button><button style="margin-left:600px">Beside</button>"#),
    ];
    assert_eq!(Episode::pages(&pages).await.usable(), [r#"button "Beside""#, r#"button "Done""#]);
}

#[tokio::test]
async fn frames_past_the_depth_limit_are_left_out_with_a_warning() {
    let episode = Episode::page(
        r#"<button>Go</button><iframe id=f width=900 height=600></iframe>
        <script>const depth = +location.search.slice(1); if (depth < 12) f.src = '/?' + (depth + 1)</script>"#,
    )
    .await;
    assert_eq!(episode.usable().len(), 9);
    assert!(episode.now().warnings[0].contains("8 deep"), "{:?}", episode.now().warnings);
}

#[tokio::test]
async fn an_overlay_is_invited_only_if_the_agent_opened_it() {
    let mut episode = Episode::page(
        r#"<button onclick="d.showModal(); setTimeout(() => ad.hidden = false, 3500)">Open</button>
        <div style="height:2000px"></div><button>Far</button>
        <dialog id=d><button onclick="d.close()">Done</button></dialog>
        <div id=wall style="position:fixed;inset:0;background:#0008">We use cookies
          <button onclick="wall.remove()">Accept</button></div>
        <div id=ad hidden role=dialog style="position:fixed;bottom:0">Join us <button>No</button></div>"#,
    )
    .await;
    let labels = |episode: &Episode| {
        [Label::Modal, Label::Uninvited, Label::Consent].map(|label| episode.observation().view.has(label))
    };
    assert_eq!(
        (episode.usable(), labels(&episode)),
        (vec![r#"button "Accept""#.to_owned()], [true, true, true])
    );
    episode.click("Accept").await;
    episode.click("Open").await;
    assert_eq!(
        (episode.usable(), labels(&episode)),
        (vec![r#"button "Done""#.to_owned()], [true, false, false])
    );
    episode.click("Done").await;
    episode.act("wait").await;
    assert_eq!(labels(&episode), [false, false, false]);
    episode.click("Far").await;
    assert_eq!(labels(&episode), [false, true, false]);
}

#[tokio::test]
async fn an_apps_fixed_frame_is_no_overlay() {
    let episode = Episode::page(
        r#"<div style="position:fixed;inset:0;background:#fff"><nav style="position:fixed;top:0"><a href="/">Home</a></nav>
        <button style="margin-top:90px">Save</button></div>"#,
    )
    .await;
    assert_eq!((episode.usable().len(), episode.now().overlays.len()), (2, 0));
}

#[tokio::test]
async fn a_fields_state_and_error_are_read() {
    let episode = Episode::page(
        r#"<form><div><label>Name * <input name=children></label></div>
        <div><label>Age <input value=x></label><span class=error>Must be a number</span></div>
        <label>Secret <input type=password value=hunter2></label></form><div class=spinner>…</div>"#,
    )
    .await;
    let (name, age) = (episode.control("Name *"), episode.control("Age"));
    assert!(name.is(Flag::Required) && name.is(Flag::Empty) && !name.is(Flag::Invalid));
    assert!(age.is(Flag::Invalid) && age.field.as_ref().unwrap().message == "Must be a number");
    assert_eq!(episode.control("Secret").value, "•••••••");
    assert!(episode.now().loading && episode.now().errors == ["Must be a number"]);
}

#[tokio::test]
async fn a_page_that_replaces_the_built_ins_is_still_read() {
    let pages = [
        (
            "/",
            "Content-Security-Policy: default-src 'none'; script-src 'self'; require-trusted-types-for 'script'\n\n\
             <button id=b></button><script src=/app.js></script>",
        ),
        (
            "/app.js",
            "b.textContent = document.title = 'Go 🚀'.slice(0, 4); console.log(b.textContent)
             b.onclick = () => setTimeout(() => b.textContent = 'Gone', 300)
             JSON.stringify = Array.from = Array.prototype.map = () => 0; Array.prototype.toJSON = () => 0
             window.Map = window.WeakMap = window.Promise = window.MutationObserver = window.CustomEvent = undefined
             Element.prototype.getBoundingClientRect = Document.prototype.querySelectorAll = () => ({})",
        ),
    ];
    let mut episode = Episode::pages(&pages).await;
    episode.click("Go \u{fffd}").await;
    assert_eq!(episode.usable(), [r#"button "Gone""#]);
}

#[tokio::test]
async fn the_viewport_can_be_all_that_is_offered() {
    let page = [("/", r#"<button>Near</button><div style="height:1000px"></div><button>Far</button>"#)];
    let mut episode = Episode::configured(&page, |config, _| config.extent = Extent::Viewport).await;
    let clicks = |episode: &Episode| {
        episode.offered().into_iter().filter(|action| action.starts_with("click")).collect::<Vec<_>>()
    };
    assert_eq!(clicks(&episode), [r#"click button "Near""#]);
    episode.act("scroll down").await;
    assert_eq!(clicks(&episode), [r#"click button "Far""#]);
}

#[tokio::test]
async fn with_more_controls_than_slots_each_gets_its_turn() {
    let page = [(
        "/",
        "<script>for (let i = 0; i < 30; i++) document.write(`<p><button>Row ${i}</button>`)</script>",
    )];
    let mut episode = Episode::configured(&page, |config, _| config.slots = 4).await;
    let mut clicked = std::collections::BTreeSet::new();
    for _ in 0..30 {
        let untried = |action: &String| action.starts_with("click") && !clicked.contains(action);
        let click = episode.offered().into_iter().find(untried).expect("an untried row has a slot");
        episode.act(&click).await;
        clicked.insert(click);
    }
    assert_eq!(clicked.len(), 30);
}

#[tokio::test]
async fn a_delegating_listener_gives_away_its_targets() {
    let mut episode = Episode::page(
        r#"<p><span class=del>Remove</span> <span data-row-id=7>Open</span> <span id=more>More</span> <span>Plain</span>
        <ul><li><input type=checkbox aria-label=Done> Milk</ul><p id=out></p><script>
        document.addEventListener('click', event => event.target.closest('.del') && out.append('removed'))
        addEventListener('mousedown', ({ target }) => target.dataset.rowId)
        document.body.onclick = event => event.target.id === 'more'
        document.addEventListener('dblclick', () => out.append(' edited'))</script>"#,
    )
    .await;
    let clickable = ["Remove", "Open", "More", "Milk"].map(|name| format!("clickable \"{name}\""));
    assert_eq!(episode.usable()[..4], clickable);
    episode.act(r#"click clickable "Remove""#).await;
    episode.act(r#"double-click clickable "Milk""#).await;
    assert!(episode.text().ends_with("removed edited"));
}

#[tokio::test]
async fn closed_shadow_roots_in_markup_are_entered() {
    let mut episode = Episode::page(
        r#"<x-card><template shadowrootmode=closed><button onclick="out.append('a')"><slot></slot></button>
          <div><template shadowrootmode=closed><b onclick="out.append('b')">Inner</b></template></div>
        </template><i>Slotted</i></x-card><div id=late><template shadowrootmode=closed></template></div><p id=out></p>
        <script>late.attachShadow({ mode: 'closed' })</script>"#,
    )
    .await;
    episode.click("Slotted").await;
    episode.act(r#"click clickable "Inner""#).await;
    assert_eq!(episode.text(), "Slotted Inner ab");
}

#[tokio::test]
async fn an_editor_that_hides_its_text_area_is_typed_into_once_it_has_the_focus() {
    let mut episode = Episode::page(
        r#"<div style="overflow: hidden; height: 0">
          <textarea id=keys aria-label=Code oninput="out.textContent = 'typed'"></textarea></div>
        <button onclick="keys.focus()">Edit</button><p id=out></p>"#,
    )
    .await;
    assert_eq!(episode.usable(), [r#"button "Edit""#]);
    episode.click("Edit").await;
    assert!(!episode.control("Code").is(Flag::Clicks));
    let typing = episode.offered().into_iter().find(|words| words.starts_with("type")).unwrap();
    episode.act(&typing).await;
    assert_eq!(episode.text(), "Edit typed");
}

#[tokio::test]
async fn embedded_documents_and_image_maps_are_entered() {
    let pages = [
        (
            "/",
            r##"<object data=/inner type=text/html></object><iframe srcdoc="<button>Inline</button>"></iframe>
            <iframe sandbox src=/inner></iframe><iframe id=editor></iframe>
            <img usemap="#m" width=99 height=99 src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
            <map name=m><area coords=60,60,90,90 href=/inner alt=North></map>
            <svg><a href="{{other}}"><text y=20>Away</text></a></svg><script>const page = editor.contentDocument
            page.write('<body contenteditable aria-label=Body>old'); page.close()</script>"##,
        ),
        ("/inner", "<button>Go</button>"),
    ];
    let mut episode = Episode::pages(&pages).await;
    assert_eq!(
        episode.usable(),
        [r#"button "Go""#, r#"button "Inline""#, r#"button "Go""#, r#"textbox "Body""#, r#"link "North""#]
    );
    episode.act(r#"click link "North""#).await;
    assert_eq!(episode.text(), "Go");
}

#[tokio::test]
async fn what_scrolling_uncovers_is_offered_and_what_it_cannot_is_not() {
    let under_bar = r#"<div style="height:760px"></div><button onclick="textContent = 'Done'">Go</button>
        <div style="position:fixed;inset:auto 0 0;height:70px;background:#ccc"></div>"#;
    check(under_bar, &[]).await;
    let mut episode = Episode::page(&format!("{under_bar}<div style='height:900px'></div>")).await;
    episode.click("Go").await;
    assert_eq!(episode.text(), "Done");
    let under_toast = r#"<button>Top</button><div style="height:400px"></div><button>Lower</button>
        <div style="height:3000px"></div><div style="position:fixed;inset:0 0 auto;height:70px;background:#ccc"></div>
        <script>scrollTo(0, 1500)</script>"#;
    check(under_toast, &[r#"button "Lower""#]).await;
    let behind_wall = r#"<div style="height:2000px"></div><button>Go</button>
        <iframe srcdoc="<button>Accept</button>" style="position:fixed;inset:0;width:100%;height:100%;border:0"></iframe>"#;
    check(behind_wall, &[r#"button "Accept""#]).await;
}

#[tokio::test]
async fn a_read_only_field_takes_a_click_and_no_text() {
    let episode = Episode::page("<input readonly aria-label=Day>").await;
    assert_eq!(episode.offered(), ["wait", "reload", r#"click textbox "Day""#]);
}

#[tokio::test]
async fn a_page_past_the_limits_is_cut_with_a_warning() {
    let episode = Episode::page(
        "<button>Top</button><p id=long></p><div id=deep></div><select id=many title=Town></select>
        <script>long.append('word '.repeat(30000)); many.innerHTML = '<option>a'.repeat(2001)
        let inner = deep; for (let i = 0; i < 700; i++) inner = inner.appendChild(document.createElement('span'))
        inner.innerHTML = '<button>Buried</button>'</script>",
    )
    .await;
    assert_eq!(episode.usable(), [r#"button "Top""#, r#"select "Town""#]);
    assert_eq!((episode.text().len(), episode.control("Town").options.len()), (100_000, 2000));
    let warnings = &episode.now().warnings;
    for limit in ["600 levels", "2000 options", "100000 characters"] {
        assert!(warnings.iter().any(|warning| warning.contains(limit)), "{warnings:?}");
    }
}

#[tokio::test]
async fn a_password_that_confirms_is_no_login_form() {
    let alone = "<form><input type=password aria-label=Password><button>Go on</button></form>";
    let profile = format!("<form><input type=password><input type=password></form>{alone}");
    for (html, is_login) in [(alone, true), (&profile, false)] {
        assert_eq!(Episode::page(html).await.observation().view.has(Label::LoginForm), is_login);
    }
}

#[tokio::test]
async fn a_field_that_is_hidden_from_people_is_not_offered() {
    let html = r#"<form style="position: relative"><input aria-label=Name>
        <input aria-label=Faded style="opacity: 0; position: absolute; top: 200px">
        <div style="opacity: 0"><label>Wrapped <input></label></div>
        <input aria-label=Right style="position: absolute; left: 9999px">
        <input aria-label=Below style="position: absolute; top: 9999px">
        <div style="position: relative; width: 80px; height: 30px"><div style="height: 30px; border: solid"></div>
          <input aria-label=Code style="opacity: 0; position: absolute; inset: 0; width: 80px"></div>
        <input aria-label=Agree type=checkbox style="opacity: 0"><div style="height: 2000px"></div>
        <input aria-label=Clipped style="position: absolute; clip: rect(0 0 0 0)">
        <input aria-label=Skipped aria-hidden=true tabindex=-1><input aria-label=Last></form>
        <form style="opacity: 0"><input aria-label=Fading><button>Send</button></form>"#;
    let episode = Episode::page(html).await;
    let names: Vec<_> = episode.now().controls.iter().map(|control| control.name.as_str()).collect();
    assert_eq!(names, ["Name", "Code", "Agree", "Last", "Fading", "Send"]);
}

#[tokio::test]
async fn a_screenshot_has_secrets_painted_over() {
    let shots = async |secret: &str| {
        let html = format!(
            "<body style='font: 20px monospace'>Key <b>{}</b>{} here <input value={secret}><iframe srcdoc='<tt>{secret}'></iframe>",
            &secret[..4],
            &secret[4..]
        );
        let mut episode = Episode::page(&html).await;
        let plain = episode.env.session_mut().screenshot().await.unwrap();
        episode.env.session().secrets().add(secret);
        (plain, episode.env.session_mut().screenshot().await.unwrap())
    };
    let (one, other) = (shots("abcd1234").await, shots("wxyz5678").await);
    assert!(one.0 != other.0 && one.1 == other.1);
}
