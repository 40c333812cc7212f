//! A step returns the page as it is once it has finished reacting.

use std::time::Duration;

use domgym_env::Clock;

use crate::support::Episode;

/// Clicks a button that runs `code`, which must lead to a call of `done()` within that one step.
async fn check_on(clock: Clock, code: &str) {
    let html = format!(
        "<button onclick='go()'>Go</button><div id=box style='width:9px;height:9px'></div><p id=out></p>
        <script>const done = () => out.append('done'); async function go() {{ {code} }}</script>"
    );
    let pages = [
        ("/", html.as_str()),
        ("/module.js", "done()"),
        ("/worker.js", "onmessage = () => setTimeout(() => postMessage(1), 150)"),
        ("/shared.js", "onconnect = ({ ports: [port] }) => port.onmessage = () => port.postMessage(1)"),
        ("/empty.js", ""),
        ("/frame", "<script>setTimeout(() => parent.postMessage(1, '*'), 300)</script>"),
    ];
    let mut episode = Episode::configured(&pages, |config, _| config.clock = clock).await;
    let step = episode.click("Go").await;
    assert_eq!(
        (episode.text(), step.signals, &episode.now().warnings),
        ("Go done", vec![], &vec![]),
        "{code}"
    );
}

macro_rules! settles_after {
    ($($name:ident: $code:literal,)+) => {$(
        #[tokio::test]
        async fn $name() {
            check_on(Clock::Virtual, $code).await;
            check_on(Clock::Real, $code).await;
        }
    )+};
}

settles_after! {
    chained_timers: "setTimeout(() => setTimeout(done, 400), 600)",
    a_debounce_that_reads_the_date: "const at = Date.now(); setTimeout(() => Date.now() - at >= 299 && done(), 300)",
    an_interval_that_ends: "let left = 9; const id = setInterval(() => --left || (clearInterval(id), done()), 30)",
    a_chain_of_frames: "let left = 20; (function next() { left-- ? requestAnimationFrame(next) : done() })()",
    an_idle_callback: "requestIdleCallback(done)",
    a_chain_of_messages: "const { port1, port2 } = new MessageChannel(); let left = 50
        port1.onmessage = () => left-- ? port2.postMessage(0) : done(); port2.postMessage(0)",
    fetches_whose_time_out_must_not_fire: "const limit = setTimeout(() => out.append('late'), 1900)
        await (await fetch('/slow/150')).text(); await fetch('/slow/50'); clearTimeout(limit); setTimeout(done, 200)",
    a_request_of_the_old_kind: "const request = new XMLHttpRequest(); request.onload = done
        request.open('GET', '/slow/200'); request.send()",
    a_module_loaded_on_demand: "import('/module.js')",
    a_transition: "box.style.transition = 'width .4s'; box.ontransitionend = done; box.style.width = '90px'",
    an_animation: "await box.animate({ opacity: [1, 0] }, 500).finished; done()",
    a_resize_observer: "new ResizeObserver(done).observe(box)",
    indexed_db: "const open = indexedDB.open('a'); open.onupgradeneeded = () => open.result.createObjectStore('s')
        open.onsuccess = () => { const write = open.result.transaction('s', 'readwrite')
          write.objectStore('s').put(1, 1); write.oncomplete = done }",
    a_worker: "const worker = new Worker('/worker.js'); worker.onmessage = done; worker.postMessage(0)",
    a_shared_worker: "const { port } = new SharedWorker('/shared.js'); port.onmessage = done; port.postMessage(0)",
    a_service_worker: "await navigator.serviceWorker.register('/empty.js'); done()",
    a_scheduled_task: "scheduler.postTask(done, { delay: 200 })",
    a_canvas_made_into_a_file: "document.createElement('canvas').toBlob(done)",
    a_copy_to_the_clipboard: "await navigator.clipboard.writeText('a'); done()",
    a_frame_that_reports_back: "onmessage = () => setTimeout(done, 200); const frame = document.createElement('iframe')
        frame.src = '/frame'; box.append(frame)",
    a_loop_that_waits_for_the_clock: "for (const end = Date.now() + 30; Date.now() < end; ); done()",
}

#[tokio::test]
async fn a_navigation_that_a_timer_starts_is_followed() {
    let pages = [
        ("/", r#"<button onclick="setTimeout(() => location = '/next', 900)">Go</button>"#),
        (
            "/next",
            "<img src=/slow/100><script>onload = () => setTimeout(() => document.body.append('Arrived'), 300)</script>",
        ),
    ];
    let mut episode = Episode::pages(&pages).await;
    episode.click("Go").await;
    assert_eq!(episode.text(), "Arrived");
}

#[tokio::test]
async fn a_long_poll_is_named_once_and_not_awaited_again() {
    let mut episode = Episode::page(
        r#"<button onclick="setTimeout(() => textContent = 'Done', 300)">Go</button><script>fetch('/slow/90000')</script>"#,
    )
    .await;
    assert_eq!(
        episode.now().warnings,
        ["GET /slow/90000 is slow or stays open, so steps do not wait for it"]
    );
    episode.act("reload").await;
    assert!(episode.now().warnings.is_empty());
    episode.click("Go").await;
    assert_eq!(
        (episode.text(), episode.now().pending_requests, episode.now().warnings.len()),
        ("Done", 1, 0)
    );
}

#[tokio::test]
async fn an_event_streams_first_message_is_seen() {
    let pages = [
        (
            "/",
            "<p id=out></p><script>new EventSource('/events').onmessage = event => out.textContent = event.data</script>",
        ),
        ("/events", "Content-Type: text/event-stream\n\ndata: hello\n\n"),
    ];
    assert_eq!(Episode::pages(&pages).await.text(), "hello");
}

#[tokio::test]
async fn a_page_that_never_goes_still_ticks_once_a_step() {
    let mut episode = Episode::page(
        "<p id=out></p><script>let ticks = 0; setInterval(() => out.textContent = ++ticks, 16)
        ;(function spin() { requestAnimationFrame(spin) })(); (function loop() { setTimeout(loop) })()</script>",
    )
    .await;
    let before: u32 = episode.text().parse().unwrap();
    episode.act("wait").await;
    let ticks = episode.text().parse::<u32>().unwrap() - before;
    assert!((1..=2).contains(&ticks) && episode.now().warnings.is_empty(), "{ticks} ticks");
}

#[tokio::test]
async fn a_toast_that_came_and_went_is_recorded_and_a_lasting_one_stays() {
    let mut episode = Episode::page(
        r#"<button onclick="toast('Saved', 1000); toast('Undo?', 5000)">Go</button><script>function toast(text, time) {
        const note = document.body.appendChild(document.createElement('div')); note.role = 'status'
        note.textContent = text; setTimeout(() => note.remove(), time) }</script>"#,
    )
    .await;
    episode.click("Go").await;
    assert_eq!(
        (episode.text(), &episode.now().notices),
        ("Go Undo?", &vec!["Saved".to_owned(), "Undo?".to_owned()])
    );
}

#[tokio::test]
async fn frames_still_come_after_a_colour_faded_on_a_busy_page() {
    let mut episode = Episode::page(
        r#"<div id=box style="background: green; transition: background-color 3s">Saved</div>
        <button onclick="box.style.background = 'red'; block(); fetch('/slow/200')">Fade</button>
        <button onclick="new ResizeObserver(() => out.append('drawn')).observe(box)">Draw</button><p id=out></p>
        <script>function block() {
          const request = new XMLHttpRequest(); request.open('GET', '/slow/350', false); request.send() }</script>"#,
    )
    .await;
    episode.click("Fade").await;
    episode.click("Draw").await;
    assert_eq!(episode.text(), "Saved Fade Draw drawn");
}

#[tokio::test]
async fn another_sites_slow_frame_is_not_awaited() {
    let episode = Episode::page(r#"<iframe src="{{other}}/slow/90000"></iframe><button>Go</button>"#).await;
    assert_eq!((episode.usable().len(), episode.now().warnings.len()), (1, 0));
}

#[tokio::test]
async fn a_page_that_never_comes_is_given_up_and_named() {
    let mut episode = Episode::page(r#"<a href="/slow/90000">Report</a>"#).await;
    episode.act(r#"click link "Report""#).await;
    assert_eq!(episode.text(), "Report");
    assert!(episode.now().warnings.iter().any(|warning| warning.ends_with("waiting for: GET /slow/90000")));
}

#[tokio::test]
async fn a_page_that_reloads_itself_for_ever_is_still_read() {
    let episode =
        Episode::page("<button>Go</button><script>setTimeout(() => location.reload(), 1000)</script>").await;
    assert_eq!(episode.usable(), [r#"button "Go""#]);
}

#[tokio::test]
async fn the_same_seed_gives_the_same_random_numbers_and_dates() {
    let page = [("/", "<script>document.write(Math.random(), ' ', new Date().toISOString())</script>")];
    let mut episode =
        Episode::configured(&page, |config, _| config.start_time = Some("2030-01-31T09:00:00Z".into())).await;
    let first = episode.text().to_owned();
    assert!(first.ends_with("2030-01-31T09:00:00.000Z"), "{first}");
    episode.env.reset(None).await.unwrap();
    assert_ne!(episode.text(), first);
    episode.env.reset(Some(1)).await.unwrap();
    assert_eq!(episode.text(), first);
}

#[tokio::test]
async fn lingering_shows_what_comes_later_and_the_episode_goes_on() {
    let mut episode = Episode::page(
        r#"<button onclick="setTimeout(() => out.append('late '), 2100)">Slow</button>
        <button onclick="setTimeout(() => out.append('soon'), 1500)">Quick</button><p id=out></p>"#,
    )
    .await;
    episode.click("Slow").await;
    assert_eq!(episode.text(), "Slow Quick");
    assert_eq!(episode.env.linger(Duration::from_secs(3)).await.unwrap().text, "Slow Quick late");
    episode.click("Quick").await;
    assert_eq!(episode.text(), "Slow Quick late soon");
}

#[tokio::test]
async fn an_autosave_that_an_older_interval_starts_is_awaited() {
    let mut episode = Episode::page(
        r#"<button onclick="edited = true">Edit</button><p id=out></p><script>let edited = false
        setInterval(() => { if (edited) setTimeout(() => out.append('Saved'), 800); edited = false }, 400)</script>"#,
    )
    .await;
    episode.click("Edit").await;
    assert_eq!(episode.text(), "Edit Saved");
}
