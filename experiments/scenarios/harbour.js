// The booking app's pages. With `?seed=`, they come late and shuffled, with new ids, and under popups.

const POPUP_SHARE = 0.12;
const LONGEST_POPUP_DELAY = 1500;
const LONGEST_RENDER_DELAY = 400;

const seed = new URLSearchParams(location.search).get("seed");
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let state = Math.imul(Number(seed), 0x9e3779b1);

function chance() {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return seed === null ? 1 : state / 2 ** 32;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 */
function make(tag, properties = {}, ...children) {
  const name = `x${chance().toString(36).slice(2, 8)}`;
  const element = Object.assign(
    document.createElement(tag),
    seed ? { id: name, className: name } : {},
    properties,
  );
  element.append(...children);
  return element;
}

/**
 * @param {string} text
 * @param {() => unknown} onclick
 */
function button(text, onclick) {
  return make("button", { type: "button", onclick }, text);
}

/**
 * @param {string} text
 * @param {HTMLElement} field
 */
function labelled(text, field) {
  return make("label", {}, `${text} `, field);
}

/**
 * @param {string} title
 * @param {HTMLElement[]} parts
 */
function show(title, ...parts) {
  const placed = parts.map((part) => ({ part, order: chance() })).sort((a, b) => a.order - b.order);
  const rows = placed.map(({ part }) => {
    const row = make("div", {}, chance() < 0.5 ? make("span", {}, part) : part);
    row.style.margin = `${8 + chance() * 90}px ${chance() * 500}px`;
    return row;
  });
  main.replaceChildren(make("p", {}, "One moment"));
  setTimeout(
    () => main.replaceChildren(make("h1", {}, title), ...rows),
    seed ? chance() * LONGEST_RENDER_DELAY : 0,
  );
}

/**
 * @param {string} text
 * @param {string} refusal
 * @param {string} place
 */
function popUp(text, refusal, place) {
  if (document.querySelector("[role=dialog]")) return;
  const layer = make("div", { role: "dialog" }, make("p", {}, text));
  // Taking the offer loses the booking, so a run that presses just anything fails.
  layer.append(
    button("Yes, please", () => location.reload()),
    button(refusal, () => layer.remove()),
  );
  layer.style.cssText = `position: fixed; ${place}; padding: 40px; background: rgba(230, 230, 230, 0.9)`;
  document.body.append(layer);
}

function maybePopUp() {
  if (chance() >= POPUP_SHARE) return;
  const [text, refusal, place] = [
    ["Join our newsletter", "No thanks", "inset: 0"],
    ["How are we doing?", "×", "inset: 0"],
    ["Get the app", "Not now", "inset: 45% 0 0"],
  ][Math.floor(chance() * 3)];
  setTimeout(popUp, chance() * LONGEST_POPUP_DELAY, text, refusal, place);
}

function list() {
  show("Bookings", button("New booking", details), button("New booking from a template", list));
}

async function details() {
  const berths = /** @type {string[]} */ (await (await fetch("/api/berths")).json());
  const [boat, email] = [make("input"), make("input", { type: "email" })];
  const berth = make("select", {}, ...["", ...berths].map((name) => make("option", {}, name)));
  const next = button("Next", () => extras({ boat: boat.value, email: email.value, berth: berth.value }));
  show("Details", labelled("Boat", boat), labelled("Email", email), labelled("Berth", berth), next);
}

/** @param {object} booking */
function extras(booking) {
  const [power, notes] = [make("input", { type: "checkbox" }), make("textarea")];
  // The button stays enabled while the server thinks, so a retry would book twice.
  const book = button("Book", async () => {
    const body = JSON.stringify({ ...booking, power: power.checked, notes: notes.value });
    const number = await (await fetch("/api/bookings", { method: "POST", body })).text();
    show(`Booking ${number} is saved`, button("Back to the list", list));
  });
  show("Extras", labelled("Shore power", power), labelled("Notes", notes), book, button("Book later", list));
}

for (const event of ["click", "change"]) main.addEventListener(event, maybePopUp);
if (chance() < 0.5) setTimeout(popUp, chance() * LONGEST_POPUP_DELAY, "We use cookies", "Accept", "inset: 0");
list();
