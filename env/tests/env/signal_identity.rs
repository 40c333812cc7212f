//! Where an exception is in the source, and whether it is the same bug in another build.

use base64::Engine;
use domgym_env::files::parse_yaml;
use domgym_env::{Config, Match, Signal};

use crate::support::{Episode, Site};

const CODE: &str = "function a(){null.x}function b(){a()}\n//# sourceMappingURL=";
/// `a` is a library's, and `b` stands on line 8 of the app's own source.
const MAP: &str =
    r#"{"version":3,"sources":["lib.js","src/pay.ts"],"x_google_ignoreList":[0],"mappings":"AAAA,oBCOE"}"#;

/// What each button throws once `/app.js` is `script`.
async fn thrown(episode: &mut Episode, script: &str, buttons: &[&str]) -> Vec<Signal> {
    let (script, mut signals) = (script.to_owned(), Vec::new());
    episode.site.route("/app.js", move |_, _| format!("Cache-Control: no-store\n\n{script}"));
    episode.env.reset(None).await.unwrap();
    for button in buttons {
        signals.push(episode.click(button).await.signals.remove(0));
    }
    signals
}

fn compare(a: &Signal, b: &Signal) -> Match {
    a.identity().compare(&b.identity())
}

#[tokio::test]
async fn a_source_map_is_read_from_evaluated_code_under_a_csp_and_behind_a_header() {
    let inline = base64::engine::general_purpose::STANDARD.encode(MAP);
    let evaluated = format!(
        "{CODE}data:application/json;base64,{inline}\n//# sourceURL=webpack-internal:///./src/pay.ts"
    );
    let policy = "Content-Security-Policy: connect-src 'none'\n\n";
    for (head, settings, script) in [
        ("", "{}", format!("(0, eval)({})", serde_json::json!(evaluated))),
        (policy, "{}", format!("{CODE}app.js.map")),
        ("", "headers: {X-Key: made-up-key}", format!("{CODE}app.js.map")),
    ] {
        let page = format!("{head}<button onclick=b()>Pay</button><script src=/app.js></script>");
        let site = Site::new(&[("/", &page), ("/app.js", "")]).await;
        let is_open = settings == "{}";
        site.route("/app.js.map", move |headers, _| {
            if is_open || headers.contains_key("x-key") { MAP } else { "Status: 401\n\n" }.into()
        });
        let config = Config { url: site.origin.clone(), ..parse_yaml(settings).unwrap() };
        let signals = thrown(&mut Episode::of(site, config).await, &script, &["Pay"]).await;
        assert_eq!(signals[0].place, "/src/pay.ts:8:3", "{head}{settings}");
    }
}

#[tokio::test]
async fn a_bug_is_known_by_its_code_however_it_is_built_or_reported() {
    let buttons = "<button onclick=pay()>Pay</button><button onclick=send()>Send</button>
        <button onclick='try { pay() } catch (error) { console.error(error) }'>Log</button>";
    let mut episode =
        Episode::pages(&[("/", &format!("{buttons}<script src=/app.js></script>")), ("/app.js", "")]).await;
    let script = |name| {
        format!(
            "function pay(){{var {name}={{}};{name}.flush()}}function send(){{var {name}={{}};{name}.flush()}}"
        )
    };
    let first = thrown(&mut episode, &script("e"), &["Pay", "Send", "Log"]).await;
    let rebuilt = thrown(&mut episode, &format!("let more;\n\n{}", script("Xt")), &["Pay"]).await;
    assert_ne!((&first[0].message, &first[0].place), (&rebuilt[0].message, &rebuilt[0].place));
    assert_eq!(first[0].fingerprint(), rebuilt[0].fingerprint());
    assert_eq!([1, 2].map(|other| compare(&first[other], &rebuilt[0])), [Match::Unsure, Match::Same]);

    let shared = "function total(cart){cart.total}function pay(){total()}function send(){total()}";
    let callers = thrown(&mut episode, shared, &["Pay", "Send"]).await;
    assert_eq!(compare(&callers[0], &callers[1]), Match::OtherCaller);
}

#[tokio::test]
async fn scripts_inside_a_page_are_read_too() {
    let page = "<button onclick=pay()>Pay</button><button onclick='cart.total'>Cart</button>
        <button onclick='order.total'>Order</button><script>var cart, order</script>
        <script>function pay() { debugger; cart.total }</script>";
    let mut episode = Episode::page(page).await;
    let first = thrown(&mut episode, "", &["Pay", "Cart", "Order"]).await;
    episode
        .site
        .route("/", move |_, _| format!("<p>More\n<p>text {}", page.replace("function", "let a; function")));
    let moved = thrown(&mut episode, "", &["Pay", "Cart"]).await;
    assert_eq!([0, 1].map(|it| first[it].fingerprint()), [0, 1].map(|it| moved[it].fingerprint()));
    assert_eq!(compare(&first[2], &moved[1]), Match::Unsure);
}
