// The script of a server-rendered app: dialogs, live search, and forms that are sent without leaving the page.

import { complain, confirmDelete, failed, find, formatDate, guarded, plan, preview } from "./common.js";

const current = plan.resources.find(({ path }) => location.pathname.startsWith(path));
/** Counts requests, so that an answer can tell whether a newer one was asked for. */
let latest = 0;

/** @param {string} address @param {RequestInit} [options] */
async function fetchPage(address, options) {
  const response = await fetch(address, options);
  if (!response.ok && response.status !== 422) throw new Error(response.statusText);
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

/** @param {Resource} resource */
function localize(resource) {
  for (const time of document.querySelectorAll("time"))
    time.textContent = formatDate(resource, time.dateTime);
}

/** @param {Resource} resource @param {Document} page @param {string} selector */
function swap(resource, page, selector) {
  const fresh = page.querySelector(selector);
  if (fresh) document.querySelector(selector)?.replaceWith(fresh);
  localize(resource);
}

/** @param {Resource} resource @param {string} address @param {string} [cause] */
async function loadResults(resource, address, cause) {
  const ticket = ++latest;
  history.replaceState(null, "", address);
  try {
    const { page } = await fetchPage(address);
    if (ticket === latest || resource.fault === `race/${cause}`) swap(resource, page, "#results");
  } catch {
    if (ticket === latest) complain(plan.words.failed);
  }
}

/** @param {Resource} resource @param {HTMLFormElement} form @param {string} action */
function send(resource, form, action) {
  const body = encoded(form);
  guarded(resource, action, form, async () => {
    const ticket = ++latest;
    try {
      const { response, page } = await fetchPage(form.action, { method: "POST", body });
      if (ticket !== latest && response.ok && document.querySelector("#results")) {
        if (action === "create") form.reset();
        form.closest("dialog")?.close();
        swap(resource, page, "#messages");
        await loadResults(resource, location.href);
        return;
      }
      if (response.redirected) history.replaceState(null, "", response.url);
      swap(resource, page, "main");
    } catch {
      failed(resource, action, form);
    }
  });
}

/** @param {HTMLFormElement} form */
function encoded(form) {
  return new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/** @param {Resource} resource @param {HTMLFormElement} form @param {string} [cause] */
function search(resource, form, cause) {
  const query = encoded(form);
  const sort = new URLSearchParams(location.search).get("sort");
  if (sort) query.set("sort", sort);
  loadResults(resource, `${resource.path}?${query}`, cause);
}

/** @param {Resource} resource */
function enhance(resource) {
  localize(resource);
  document.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    const { action = "" } = form.dataset;
    const fetches = "fetch" in form.dataset;
    if (!fetches && action !== "delete" && !("live" in form.dataset)) return;
    event.preventDefault();
    const proceed = () => (fetches ? send(resource, form, action) : form.submit());
    if (!action) search(resource, form, "search");
    else if (action === "delete") confirmDelete(resource, proceed);
    else proceed();
  });
  document.addEventListener("input", (event) => {
    const { form, name } = /** @type {HTMLInputElement} */ (event.target);
    if (form?.dataset.action === "toggle") send(resource, form, "toggle");
    else if (form && "live" in form.dataset) search(resource, form, name === "q" ? "search" : "filter");
  });
  document.addEventListener("click", (event) => {
    const control = /** @type {HTMLElement} */ (event.target);
    const { dataset } = control;
    if ("opens" in dataset) /** @type {HTMLDialogElement} */ (find("main dialog")).showModal();
    if ("closes" in dataset) control.closest("dialog")?.close();
    if ("more" in dataset && control instanceof HTMLAnchorElement) {
      event.preventDefault();
      loadResults(resource, control.href);
    }
    if ("preview" in dataset)
      preview(control, async (text) => {
        const { page } = await fetchPage(dataset.preview ?? "", {
          method: "POST",
          body: new URLSearchParams({ text }),
        });
        return page.body.innerHTML;
      });
  });
}

if (current) enhance(current);
