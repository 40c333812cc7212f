//! Failures that nothing throws at the page's top, or that the status line hides, each with its healthy twin.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_tungstenite::tungstenite::Message;
use async_tungstenite::tungstenite::handshake::server::{Request, Response};
use async_tungstenite::tungstenite::protocol::CloseFrame;
use domgym_env::{Hindrance, SignalKind};
use futures_util::StreamExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::oracles::{check, reported};
use crate::support::{Episode, Site};

const NO_X: &str = "exception: TypeError: Cannot read properties of null (reading 'x')";

/// Another port of the app's host, which answers every request with these bytes and hangs up.
async fn raw_server(answer: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move {
                let _ = stream.read(&mut [0; 8192]).await;
                stream.write_all(answer.as_bytes()).await
            });
        }
    });
    origin
}

/// Closes with the code that it is sent, and echoes anything else 400 ms later. It notes each handshake's
/// `X-Key` and each message.
async fn socket_server() -> (u16, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, heard) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<String>>>::default());
    let shared = heard.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let heard = shared.clone();
            tokio::spawn(async move {
                #[allow(clippy::result_large_err, reason = "the library's signature")]
                let note_key = |request: &Request, response: Response| {
                    let key = request.headers().get("x-key").map(|key| format!("{} {key:?}", request.uri()));
                    heard.lock().unwrap().extend(key);
                    Ok(response)
                };
                let mut socket = async_tungstenite::tokio::accept_hdr_async(stream, note_key).await.unwrap();
                while let Some(Ok(Message::Text(text))) = socket.next().await {
                    heard.lock().unwrap().push(text.to_string());
                    let reply = match text.parse::<u16>() {
                        Ok(code) => Message::Close(Some(CloseFrame { code: code.into(), reason: "".into() })),
                        Err(_) => {
                            tokio::time::sleep(Duration::from_millis(400)).await;
                            Message::Text(text)
                        }
                    };
                    let _ = socket.send(reply).await;
                }
            });
        }
    });
    (port, heard)
}

fn send(address: &str, text: &str) -> String {
    format!(
        "{{ const s = new WebSocket('{address}'); s.onopen = () => s.send('{text}'); s.onmessage = e => out.textContent = e.data }}"
    )
}

#[tokio::test]
async fn a_programming_error_is_an_exception_though_it_was_caught() {
    let cases: &[(&str, &[&str])] = &[
        ("try { null.x } catch (error) { console.error('ERROR', error) }", &[NO_X]),
        ("try { null.x } catch (error) { console.log(error); throw error }", &[NO_X]),
        ("window.onerror = () => true; null.x", &[NO_X]),
        ("window.onunhandledrejection = e => e.preventDefault(); (async () => null.x)()", &[NO_X]),
        ("window.onerror = () => true; throw new Error('redirect')", &[]),
        ("try { null.x } catch {}", &[]),
        ("try { null.x } catch (error) { console.warn(error); out.textContent = error }", &[NO_X]),
        (
            "const error = new RangeError('Too many'); console.warn(error); out.textContent = error.message",
            &["console-error: RangeError: Too many"],
        ),
        ("console.error(new Error('name is taken'))", &["console-error: Error: name is taken"]),
    ];
    check(&[], "", cases).await;
}

#[tokio::test]
async fn a_cancellation_is_only_a_suspicion() {
    let abort = "const stop = new AbortController; fetch('/slow/5000', stop); stop.abort()";
    let cases: &[(&str, &[&str])] = &[
        (abort, &["console-error: AbortError: signal is aborted without reason"]),
        ("Promise.reject('cancel')", &["console-error: cancel"]),
        ("Promise.reject('no such order')", &["rejection: no such order"]),
    ];
    check(&[], "", cases).await;
    let mut episode = Episode::page("<button onclick=Promise.reject()>Cancel</button>").await;
    assert_eq!(reported(&episode.click("Cancel").await), ["console-error: undefined"]);
}

#[tokio::test]
async fn workers_of_every_kind_are_watched() {
    let code = "const run = (job, to) => Promise.resolve(job).then(eval).then(() => to.postMessage(1));
        onmessage = e => run(e.data, e.source ?? self);
        onconnect = ({ports: [port]}) => port.onmessage = e => run(e.data, port)";
    let starts = [
        "const to = new Worker('/w.js')",
        "const to = new SharedWorker('/w.js').port",
        "navigator.serviceWorker.register('/w.js'); const to = (await navigator.serviceWorker.ready).active",
    ];
    let site = Site::new(&[("/w.js", code), ("/", "Ready")]).await;
    let config = site.config();
    let mut episode = Episode::of(site, config).await;
    for start in starts {
        let html = format!(
            "<script type=module>{start}; window.to = to; document.body.hidden = false</script><body hidden>
            <button onclick=to.postMessage('null.x')>Throw</button>
            <button onclick=\"to.postMessage(`fetch('/status/500')`)\">Fail</button>
            <button onclick=\"to.postMessage(`fetch('/')`)\">Work</button>"
        );
        episode.site.route("/", move |_, _| html.clone());
        episode.env.reset(None).await.unwrap();
        assert_eq!(reported(&episode.click("Work").await), [""; 0], "{start}");
        let rejection = NO_X.replace("exception", "rejection");
        assert_eq!(reported(&episode.click("Throw").await), [rejection], "{start}");
        assert_eq!(
            reported(&episode.click("Fail").await),
            ["server-error: GET /status/500 answered 500"],
            "{start}"
        );
    }
}

#[tokio::test]
async fn a_failure_that_the_page_is_not_told_of_is_a_server_error() {
    let cors = "Access-Control-Allow-Origin: *";
    let [crash, cut, whole] = [
        raw_server("HTTP/1.1 500 Oops\r\nContent-Length: 0\r\n\r\n").await,
        raw_server(format!("HTTP/1.1 200 OK\r\n{cors}\r\nContent-Length: 9\r\n\r\nab").leak()).await,
        raw_server(format!("HTTP/1.1 200 OK\r\n{cors}\r\nContent-Length: 2\r\n\r\nab").leak()).await,
    ]
    .map(|api| format!("fetch('{api}/save').then(it => it.text()).catch(() => 0)"));
    let cases: &[(&str, &[&str])] = &[
        (&crash, &["server-error: GET /save answered 500"]),
        (&cut, &["server-error: GET /save was cut off in the middle of its answer"]),
        (&whole, &[]),
    ];
    check(&[], "", cases).await;
}

#[tokio::test]
async fn graphql_is_checked_by_its_bodies() {
    let button = |name: &str, query: &str| {
        let body = format!("JSON.stringify({{query: '{query}'}})");
        format!(
            "<button onclick=\"fetch('/graphql', {{method: 'POST', body: {body}}}).then(it => it.json())\">{name}</button>"
        )
    };
    let html = button("Read", "{ fine }")
        + &button("Crash", "query Sum { crash }")
        + &button("Save", "mutation { save }");
    let site = Site::new(&[("/", &html)]).await;
    site.route("/graphql", |_, body| {
        let errors = r#"{"errors": [{"message": "Unexpected error."}]}"#;
        format!(
            "Content-Type: application/graphql-response+json\n\n{}",
            if body.contains("crash") { errors } else { "{}" }
        )
    });
    let config = domgym_env::Config { read_only: true, ..site.config() };
    let mut episode = Episode::of(site, config).await;
    let read = episode.click("Read").await;
    assert_eq!((reported(&read).len(), read.writes.len(), &read.record.obstacle), (0, 0, &None));
    let crash = ["server-error: POST /graphql Sum answered 200 with the error: Unexpected error."];
    assert_eq!(reported(&episode.click("Crash").await), crash);
    episode.click("Save").await;
    assert_eq!(episode.now().hindrances, [Hindrance::ReadOnly]);
    assert_eq!(episode.site.requests().iter().filter(|line| *line == "POST /graphql").count(), 2);
}

#[tokio::test]
async fn a_link_that_a_router_follows_must_lead_somewhere() {
    let html = "<a href=/gone class=fetched>Gone</a> <a href=/there class=fetched>There</a> <a href=#/lost>Lost</a>
        <a href=#/guide>Guide</a> <a href=#/404>Our 404 page</a><h1 id=h>Home</h1><script>
        onclick = e => { if (e.target.className) { e.preventDefault(); fetch(e.target.href) } }
        onhashchange = () => h.textContent = location.hash == '#/guide' ? 'Handling 404 errors' : 'Page not found'</script>";
    let mut episode = Episode::pages(&[("/", html), ("/there", "<p>Here")]).await;
    for (link, expected) in [
        ("Gone", &["broken-link: GET /gone answered 404"][..]),
        ("There", &[]),
        ("Lost", &["broken-link: /#/lost shows the app's not-found view"]),
        ("Guide", &[]),
        ("Our 404 page", &[]),
    ] {
        assert_eq!(reported(&episode.act(&format!("click link \"{link}\"")).await), expected);
    }
}

#[tokio::test]
async fn a_socket_is_awaited_and_its_failure_is_a_server_error() {
    let address = format!("ws://127.0.0.1:{}/live", socket_server().await.0);
    let cases: &[(&str, &[&str])] = &[
        (&send(&address, "1011"), &["server-error: GET /live was closed by the server with code 1011"]),
        (&send(&address, "1000"), &[]),
    ];
    check(&[], "", cases).await;
    let episode =
        Episode::page(&format!("<p id=out>Joining</p><script>{}</script>", send(&address, "Joined"))).await;
    assert_eq!(episode.text(), "Joined");
}

#[tokio::test]
async fn headers_and_messages_go_only_to_the_apps_sockets() {
    let (port, heard) = socket_server().await;
    let sends = send(&format!("ws://localhost:{port}/theirs"), "1001")
        + &send(&format!("ws://127.0.0.1:{port}/ours"), "1000");
    let html = format!("<button onclick=\"{sends}\">Send</button>");
    let mut episode = Episode::configured(&[("/", &html)], |config, _| {
        config.allow.push(format!("127.0.0.1:{port}"));
        config.headers.insert("X-Key".into(), "opensesame".into());
    })
    .await;
    episode.click("Send").await;
    assert_eq!(*heard.lock().unwrap(), [r#"/ours "opensesame""#, "1000"]);
    assert_eq!(episode.now().hindrances, [Hindrance::ForeignWrite(format!("http://localhost:{port}"))]);
    assert_eq!(episode.now().notices, [""; 0]);
}

#[tokio::test]
async fn no_write_reaches_an_origin_that_nobody_allowed() {
    let html = "<button onclick=\"fetch('{{other}}/api', {method: 'POST'}); navigator.sendBeacon('{{other}}/seen')\">Call</button>
        <button onclick=\"new Worker('/w.js')\">Work</button><iframe name=f></iframe>
        <form method=post action={{other}}/form target=f id=form></form><button onclick=document.forms[0].submit()>Send</button>";
    let pages =
        [("/", html), ("/w.js", "fetch('{{other}}/api', {method: 'POST'}).catch(() => postMessage(1))")];
    for is_allowed in [false, true] {
        let allow = |config: &mut domgym_env::Config, site: &Site| {
            config.allow.extend(is_allowed.then(|| site.other.clone()))
        };
        let mut episode = Episode::configured(&pages, allow).await;
        for button in ["Call", "Work", "Send"] {
            let step = episode.click(button).await;
            let blocked = [Hindrance::ForeignWrite(episode.site.other.clone())];
            assert!(
                is_allowed || (step.signals.is_empty() && episode.now().hindrances == blocked),
                "{button}"
            );
        }
        let writes = episode.site.requests().iter().filter(|line| line.starts_with("POST")).count();
        assert_eq!(writes, if is_allowed { 4 } else { 0 });
    }
}

#[tokio::test]
async fn repeated_noise_hides_no_later_bug() {
    let html = "<button onclick=\"for (let i = 0; i < 2500; i++) setTimeout(() => { throw 'noise' }); setTimeout(() => null.x, 5)\">Go</button>";
    let mut episode = Episode::page(html).await;
    let step = episode.click("Go").await;
    assert_eq!(reported(&step), ["exception: noise", NO_X]);
    assert!(
        step.signals.iter().all(|it| it.kind == SignalKind::Exception) && episode.now().hindrances.is_empty()
    );
}

#[tokio::test]
async fn a_blocked_call_excuses_only_what_its_failure_brings() {
    let call = "fetch('{{other}}/events', {method: 'POST'})";
    let cases: &[(&str, &[&str])] = &[
        (&format!("{call}.catch(() => 0); fetch('/slow/50').then(() => setTimeout(() => null.x))"), &[NO_X]),
        (
            &format!("{call}.catch(() => 0); out.textContent = 'Fatal'"),
            &[r#"invariant: the page shows "Fatal""#],
        ),
        (&format!("{call}.catch(() => out.textContent = 'Fatal')"), &[]),
        (
            "const r = new XMLHttpRequest; r.open('POST', '{{other}}/events', false); try { r.send() } catch {}",
            &[],
        ),
    ];
    check(&[], "invariants: [never: Fatal]", cases).await;
}

#[tokio::test]
async fn after_a_login_the_start_page_writes_only_where_the_login_did() {
    let pages = [
        ("/login", "<button onclick=\"location = '/in'\">Log in</button>"),
        ("/in", "<p>Welcome"),
        ("/", "<p>Home<script>fetch('{{other}}/seen', {method: 'POST'}).catch(() => 0)</script>"),
    ];
    let login = domgym_env::files::parse_yaml("{url: /login, steps: [click: Log in]}").unwrap();
    let episode = Episode::configured(&pages, |config, _| config.login = Some(login)).await;
    assert_eq!(episode.now().hindrances, [Hindrance::ForeignWrite(episode.site.other.clone())]);
    assert!(!episode.site.requests().contains(&"POST /seen".to_owned()));
}

#[tokio::test]
async fn a_port_of_the_apps_where_nothing_answers_holds_the_step_back() {
    let reserved = tokio::net::TcpSocket::new_v4().unwrap();
    reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let html = format!("<p>Orders<script>fetch('http://{}/orders')</script>", reserved.local_addr().unwrap());
    assert_eq!(Episode::page(&html).await.now().hindrances, [Hindrance::Unreachable]);
}
