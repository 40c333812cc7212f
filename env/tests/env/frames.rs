//! Frames are drawn on demand, and the page cannot tell.

use domgym_env::Clock;

use crate::support::Episode;

#[tokio::test]
async fn pixels_show_the_present_page_across_changes_navigations_and_popups() {
    let pages = [
        ("/", "<body style=background:#f00><button onclick=\"document.body.style.background='#0f0'\">Paint</button>
            <a href=/blue>Blue</a>"),
        ("/blue", "<body style=background:#00f><a href=/ target=_blank>Popup</a>"),
    ];
    let (red, green, blue) = ([255, 0, 0], [0, 255, 0], [0, 0, 255]);
    for clock in [Clock::Virtual, Clock::Real] {
        let mut episode =
            Episode::configured(&pages, |config, _| (config.screenshot, config.clock) = (true, clock)).await;
        for (action, colour) in [
            ("wait", red),
            (r#"click button "Paint""#, green),
            (r#"click link "Blue""#, blue),
            (r#"click link "Popup""#, red),
            ("go back", blue),
        ] {
            let pixels = episode.act(action).await.observation.screenshot.clone().unwrap();
            assert_eq!(pixels.dim(), (800, 1280, 3));
            assert_eq!([0, 1, 2].map(|channel| pixels[[790, 1270, channel]]), colour, "{action}");
        }
    }
}

#[tokio::test]
async fn what_comes_with_a_frame_arrives_within_the_step() {
    let mut episode = Episode::page(
        r#"<button onclick="out.append('moved'); pane.scrollTop = 50">Scroll</button>
        <button onclick="decode()">Decode</button>
        <div id=pane style="height:50px; overflow:auto" onscroll="out.append(' scrolled')"><p style=height:500px></div>
        <p id=out></p><script>function decode() {
          const image = new Image();
          image.src = document.createElement('canvas').toDataURL();
          image.decode().then(() => out.append(' decoded'));
        }</script>"#,
    )
    .await;
    episode.click("Scroll").await;
    assert!(episode.text().ends_with("moved scrolled"), "{}", episode.text());
    episode.click("Decode").await;
    assert!(episode.text().ends_with("decoded"), "{}", episode.text());
}
