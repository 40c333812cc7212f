// The forms of a single-page app.

import { plan, preview, tag } from "./common.js";

/** @type {Record<string, object>} */
const INPUTS = {
  title: { required: true },
  amount: { type: "number", min: 0, max: 1_000_000, step: 0.01 },
  date: { type: "date", min: "1900-01-01", max: "2100-12-31" },
  email: { type: "email" },
};

/** Adds a record, or edits `row`. @param {Controller} app @param {Resource} resource @param {Row} [row] */
export function form(app, resource, row, inDialog = false) {
  const action = row ? "update" : "create";
  const fields = resource.fields.filter(({ type }) => !row || type !== resource.locked);
  const element = tag(
    "form",
    { className: "record" },
    ...fields.flatMap((field) => input(app, resource, field, row?.[field.name] ?? "")),
    tag("button", {}, plan.words[action]),
    inDialog &&
      tag("button", { type: "button", onclick: () => element.closest("dialog")?.close() }, "Cancel"),
  );
  element.onsubmit = (event) => {
    event.preventDefault();
    app.write(resource, action, element, row, Object.fromEntries(new FormData(element)));
  };
  return element;
}

/** @param {Controller} app @param {Resource} resource */
export function searchForm(app, resource) {
  if (!resource.search && !resource.filter) return false;
  const { search } = plan.words;
  const query = app.query();
  const field = resource.fields.find(({ type }) => type === "select");
  const box = tag("input", { type: "search", name: "q", value: query.get("q") ?? "" });
  const choice = select("filter", "All", field?.options ?? [], query.get("filter") ?? "");
  /** @param {Event} event */
  const refine = (event) => {
    event.preventDefault();
    app.refine(
      resource,
      { q: box.value, filter: choice.value },
      event.target === choice ? "filter" : "search",
    );
  };
  return tag(
    "form",
    { role: "search", onsubmit: refine, oninput: resource.live ? refine : undefined },
    resource.search && tag("label", {}, `${search} ${resource.noun}`, box),
    resource.filter && tag("label", {}, `Filter by ${field?.label.toLowerCase()}`, choice),
    !resource.live && tag("button", {}, resource.search ? search : "Apply"),
  );
}

/** @param {Controller} app @param {Resource} resource @param {Field} field @param {string} value */
function input(app, resource, { name, label, type, options, limit }, value) {
  if (type === "select") return tag("label", {}, label, select(name, "Choose…", options, value));
  if (type === "checkbox")
    return tag("label", {}, label, tag("input", { type, name, checked: value !== "" }));
  const control = tag(type === "textarea" ? type : "input", {
    ...INPUTS[type],
    name,
    maxLength: limit,
    value,
  });
  if (type !== "textarea" || !resource.markdown) return tag("label", {}, label, control);
  const button = tag("button", { type: "button" }, "Preview");
  button.onclick = () => preview(button, (text) => app.preview(resource, text));
  return [tag("label", {}, `${label} (Markdown)`, control), button, tag("div", { className: "preview" })];
}

/** @param {string} name @param {string} nothing @param {string[]} options @param {string} value */
function select(name, nothing, options, value) {
  return tag(
    "select",
    { name, value },
    new Option(nothing, ""),
    ...options.map((option) => new Option(option)),
  );
}
