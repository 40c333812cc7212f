// Draws the app whose number is in the address, or with `faults` lists what is planted in it.

(() => {
  /** `FIRST_DRAWN` in procedural.py. */
  const FIRST_DRAWN = 1_000_000;
  const { tag, modal } = generator.parts;

  const query = new URLSearchParams(location.search);
  if (!/^\d{1,10}$/.test(query.get("app") ?? "")) {
    query.set("app", String(FIRST_DRAWN + Math.floor(Math.random() * 2 ** 31)));
    // So that a reload shows the same app.
    history.replaceState(null, "", `?${query}`);
  }
  const app = generator.plan(Number(query.get("app")));
  if (query.has("faults")) {
    document.body.append(JSON.stringify(app.faults, ["name", "kind", "where"]));
    return;
  }

  const main = tag("main");
  /** @type {Map<string, HTMLElement[]>} A page keeps what was done on it. */
  const drawn = new Map();
  function show() {
    const [, name, aside] = (location.hash || `#/${app.pages[0].name}`).split("/");
    const widgets = app.pages.find((page) => page.name === name)?.widgets;
    if (widgets && !drawn.has(name)) drawn.set(name, widgets.map(generator.draw));
    for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
    main.replaceChildren(tag("h1", {}, aside ?? name), ...(drawn.get(name) ?? ["There is only text here."]));
  }

  const pages = app.pages.map(({ name }) => tag("a", { href: `#/${name}` }, name));
  const asides = app.asides.map((name) => tag("a", { href: `#/aside/${name}` }, name));
  document.title = app.title;
  document.body.className = app.hasSideBar ? "side" : "";
  document.body.append(tag("nav", {}, ...pages), main, tag("footer", {}, ...asides));
  addEventListener("hashchange", show);
  show();
  if (app.hasBanner)
    modal((close) => [tag("p", {}, "This site uses cookies."), tag("button", { onclick: close }, "Accept")]);
})();
