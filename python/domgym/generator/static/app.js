// The router and the requests of a single-page app.

import { complain, failed, find, guarded, plan, tag } from "./common.js";
import { detail, formPage, index, overview, results } from "./views.js";

const METHODS = /** @type {Record<string, string>} */ ({ update: "PUT", toggle: "PATCH", delete: "DELETE" });
const STALE_ROWS = /** @type {Record<string, string>} */ ({
  create: "added",
  update: "edited",
  delete: "deleted",
});

/** Counts requests, so that an answer can tell whether a newer one was asked for. */
let latest = 0;
/** The list that was last shown, by noun. @type {Map<string, Listing>} */
const shown = new Map();

/** The server understood the request, and says why it will not do it. */
class Refusal extends Error {}

/** @param {string} path @param {string} method @param {object} [values] */
async function api(path, method = "GET", values) {
  const body = values && { body: JSON.stringify(values), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`/api${path}`, { method, ...body });
  if (response.status === 401) location.assign("/login");
  if (response.status >= 500) throw new Error(response.statusText);
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error);
  return answer;
}

function here() {
  return new URL(
    location.origin + (plan.hash_routes ? `/${location.hash.slice(2)}` : location.pathname + location.search),
  );
}

/** @param {unknown} error */
function reason(error) {
  return error instanceof Refusal ? error.message : plan.words.failed;
}

/** @param {Resource} resource @param {Listing} list */
function showList(resource, list) {
  shown.set(resource.noun, list);
  const old = document.querySelector(`#results[data-noun=${resource.noun}]`);
  if (old) old.replaceWith(results(controller, resource, list));
  else show(resource.noun, index(controller, resource, list));
}

/** @param {string} title @param {Node} view */
function show(title, view) {
  document.title = `${title[0].toUpperCase()}${title.slice(1)} · ${plan.name}`;
  find("#view").replaceChildren(view);
}

/** @param {Resource} resource @param {string} [cause] @param {(list: Listing) => Listing} merge */
async function loadList(resource, cause, merge = (list) => list) {
  const ticket = ++latest;
  try {
    const list = await api(resource.path + here().search);
    const races = resource.fault === `race/${cause}` && here().pathname === resource.path;
    if (ticket === latest || races) showList(resource, merge(list));
  } catch (error) {
    if (ticket === latest) complain(reason(error));
  }
}

/** The page at a path. @param {string} path @returns {Promise<[string, Node]>} */
async function page(path) {
  if (path === "/") return ["overview", overview(controller, await api("/overview"))];
  if (path === "/help" || path === "/scratchpad")
    return [
      path.slice(1),
      /** @type {HTMLTemplateElement} */ (find(`#${path.slice(1)}`)).content.cloneNode(true),
    ];
  const [, base, id, edit] = path.match(/^(.*)\/(new|\d+)(\/edit)?$/) ?? [];
  const resource = plan.resources.find((each) => each.path === base);
  if (!resource) throw new Refusal("There is no such page.");
  if ((id === "new" || edit) && !plan.offered[resource.noun].includes("create"))
    throw new Refusal("You do not have permission to do that.");
  const row = id === "new" ? undefined : await api(`${base}/${id}`);
  return [
    resource.noun,
    row && !edit ? detail(controller, resource, row) : formPage(controller, resource, row),
  ];
}

async function route() {
  const ticket = ++latest;
  const path = here().pathname;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  find("#messages").replaceChildren();
  find("#view").replaceChildren();
  const resource = plan.resources.find((each) => each.path === path);
  if (resource) return loadList(resource);
  try {
    const [title, view] = await page(path);
    if (ticket === latest) show(title, view);
  } catch (error) {
    if (ticket === latest) complain(reason(error));
  }
}

/** The list after a write, with the part that a faulty app forgets. @param {Resource} resource @param {string} action @param {Listing} list */
function merged({ noun, fault }, action, list) {
  const old = shown.get(noun) ?? list;
  if (fault === `stale-view/${STALE_ROWS[action]}`) return { ...list, rows: old.rows };
  if (fault === "stale-view/count") return { ...list, count: old.count };
  return fault === "stale-view/total" ? { ...list, total: old.total } : list;
}

/** @type {Controller["write"]} */
function write(resource, action, source, row, values) {
  guarded(resource, action, source, async () => {
    const ticket = ++latest;
    const from = here();
    // A new record is at the top of the whole list, so that is where the user goes.
    const search = action === "create" || action === "copy" ? "" : from.search;
    const path = `${resource.path}${row ? `/${row.id}` : ""}${action === "copy" ? "/copy" : ""}`;
    let answer;
    try {
      answer = await api(path + search, METHODS[action] ?? "POST", values);
    } catch (error) {
      if (error instanceof Refusal) complain(error.message, source);
      else failed(resource, action, source);
      return;
    }
    source.closest("dialog")?.close();
    if (source instanceof HTMLFormElement) source.reset();
    find("#messages").replaceChildren(tag("p", { role: "status", innerHTML: answer.message }));
    if (here().href === from.href && from.pathname + from.search !== resource.path + search) {
      history.pushState(null, "", controller.href(resource.path + search));
      find("#view").replaceChildren();
    }
    if (here().pathname !== resource.path) return;
    if (answer.list && ticket === latest) showList(resource, merged(resource, action, answer.list));
    else await loadList(resource, undefined, (list) => merged(resource, action, list));
  });
}

/** @type {Controller} */
const controller = {
  write,
  href: (path) => (plan.hash_routes ? `#${path}` : path),
  query: () => here().searchParams,
  preview: (resource, text) => api(`${resource.path}/preview`, "POST", { text }),
  refine(resource, changes, cause) {
    const entries = Object.entries({ ...Object.fromEntries(here().searchParams), page: "", ...changes });
    const query = new URLSearchParams(entries.filter(([, value]) => value));
    history.replaceState(null, "", controller.href(resource.path + (query.size ? `?${query}` : "")));
    loadList(resource, cause);
  },
};

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || link.origin !== location.origin || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (link.href !== location.href) history.pushState(null, "", link.href);
  route();
});
addEventListener("popstate", route);
route();
