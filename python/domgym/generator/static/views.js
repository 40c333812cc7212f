// The views of a single-page app.

import { confirmDelete, formatDate, plan, showDialog, tag } from "./common.js";
import { form, searchForm } from "./forms.js";

const { words } = plan;

/** @param {string} text */
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
/** @param {number} amount */
const money = (amount) =>
  plan.currency + amount.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
/** @param {Resource} resource @param {string} action */
const offers = ({ noun }, action) => plan.offered[noun].includes(action);
/** @param {string} name @param {(event: { currentTarget: HTMLElement }) => void} onclick */
const button = (name, onclick) => tag("button", { type: "button", onclick }, name);
/** @param {Resource} resource @param {Row} [row] */
const formName = ({ singular }, row) =>
  row ? `${words.edit} ${singular}` : words.new.replace("{}", singular);
/** @param {string} text @param {boolean} isHtml */
const span = (text, isHtml) => tag("span", { [isHtml ? "innerHTML" : "textContent"]: text });

/** @param {Controller} app @param {Record<string, number>} counts */
export function overview(app, counts) {
  const cards = plan.resources
    .filter(({ noun }) => noun in counts)
    .map(({ noun, path }) =>
      tag(
        "article",
        {},
        tag("h2", {}, tag("a", { href: app.href(path) }, capitalized(noun))),
        tag("p", {}, `${counts[noun]} in all`),
      ),
    );
  return tag("div", {}, tag("h1", {}, "Overview"), tag("div", { className: "cards" }, ...cards));
}

/** @param {Controller} app @param {Resource} resource @param {Listing} list */
export function index(app, resource, list) {
  const name = formName(resource);
  const adding = () => {
    if (resource.form === "inline") return tag("section", {}, tag("h2", {}, name), form(app, resource));
    if (resource.form === "dialog")
      return button(name, () => showDialog(name, form(app, resource, undefined, true)));
    return tag("a", { href: app.href(`${resource.path}/new`), className: "button" }, name);
  };
  const heading = tag("h1", {}, capitalized(resource.noun));
  return tag(
    "div",
    {},
    heading,
    offers(resource, "create") && adding(),
    searchForm(app, resource),
    results(app, resource, list),
  );
}

/** @param {Controller} app @param {Resource} resource @param {Row} [row] */
export function formPage(app, resource, row) {
  const cancel = tag("a", { href: app.href(resource.path) }, "Cancel");
  return tag("div", {}, tag("h1", {}, formName(resource, row)), form(app, resource, row), cancel);
}

/** @param {Controller} app @param {Resource} resource @param {Row} row */
export function detail(app, resource, row) {
  const [title, ...fields] = resource.fields;
  const facts = fields.flatMap((field) => [
    tag("dt", {}, field.label),
    tag("dd", {}, value(app, resource, field, row, false)),
  ]);
  const author = `${resource.fault === "bad-text/object" ? row.author : row.author.name}`;
  return tag(
    "div",
    {},
    tag("h1", {}, row[title.name]),
    tag("dl", {}, ...facts, tag("dt", {}, "Added by"), tag("dd", {}, author)),
    actions(app, resource, row),
    tag("p", {}, tag("a", { href: app.href(resource.path) }, `All ${resource.noun}`)),
  );
}

/** @param {Controller} app @param {Resource} resource @param {Listing} list */
export function results(app, resource, list) {
  const { count, total, search } = list;
  const average = count || resource.fault === "bad-text/nan" ? money(total / count) : "—";
  const summary = tag(
    "div",
    { className: "summary" },
    search !== "" && tag("p", {}, "Results for “", span(search, resource.fault === "markup/search"), "”"),
    resource.counts && tag("p", {}, `${count} ${count === 1 ? resource.singular : resource.noun}`),
    resource.totals && tag("p", {}, `Total: ${money(total)}`),
    resource.totals && tag("p", {}, `Average: ${average}`),
  );
  const body = list.rows.length ? rows(app, resource, list.rows) : tag("p", {}, `No ${resource.noun} found.`);
  return tag("div", { id: "results", "data-noun": resource.noun }, summary, body, pager(app, resource, list));
}

/** @param {Controller} app @param {Resource} resource @param {Row[]} records */
function rows(app, resource, records) {
  const { layout } = resource;
  const fields = resource.fields.filter((field) => field.listed);
  const items = records.map((row) => {
    const [name, ...values] = fields.map((field) => value(app, resource, field, row, true));
    const link = resource.detail ? tag("a", { href: app.href(`${resource.path}/${row.id}`) }, name) : name;
    const title = [link, row.pinned && tag("mark", {}, "Pinned")];
    const last = [resource.ages && tag("small", {}, row.age), actions(app, resource, row)];
    if (layout === "table") {
      const cells = [title, ...values.map((each) => [each]), last].map((cell) => tag("td", {}, ...cell));
      return tag("tr", { className: "row" }, ...cells);
    }
    const facts = values.map((each, at) => tag("div", {}, `${fields[at + 1].label}: `, each));
    const heading = tag(layout === "list" ? "strong" : "h3", {}, ...title);
    return tag(layout === "list" ? "li" : "article", { className: "row" }, heading, ...facts, ...last);
  });
  if (layout !== "table") return tag(layout === "list" ? "ul" : "div", { className: layout }, ...items);
  const head = tag(
    "tr",
    {},
    ...fields.map((field) => column(app, resource, field)),
    tag("th", {}, "Actions"),
  );
  return tag("table", {}, tag("thead", {}, head), tag("tbody", {}, ...items));
}

/** @param {Controller} app @param {Resource} resource @param {Field} field */
function column(app, resource, { name, label, type }) {
  if (!resource.sorts || !["title", "amount", "date"].includes(type)) return tag("th", {}, label);
  const sort = app.query().get("sort");
  const [order, arrow] =
    sort === name ? ["ascending", " ▲"] : sort === `-${name}` ? ["descending", " ▼"] : [undefined, ""];
  const reorder = () => app.refine(resource, { sort: sort === name ? `-${name}` : name });
  return tag("th", { "aria-sort": order }, button(label + arrow, reorder));
}

/** @param {Controller} app @param {Resource} resource @param {Field} field @param {Row} row @param {boolean} inList */
function value(app, resource, { name, label, type }, row, inList) {
  const { fault } = resource;
  const text = row[name];
  if (type === "checkbox") {
    if (!inList || !resource.toggle || !offers(resource, "toggle")) return text ? "Yes" : "No";
    const box = tag("input", { type, checked: text !== "", "aria-label": label });
    box.onchange = () => app.write(resource, "toggle", box, row, { [name]: box.checked ? "yes" : "" });
    return box;
  }
  if (!text) return fault === "bad-text/undefined" && type === "text" ? String(undefined) : "—";
  if (type === "amount") return money(Number(text));
  if (type === "date") return formatDate(resource, text);
  if (type === "textarea" && inList && [...text].length > 40) return `${[...text].slice(0, 40).join("")}…`;
  if (type === "textarea" && resource.markdown) return span(row.html, true);
  return span(
    text,
    inList ? fault === "markup/list" && type === "title" : fault === "markup/detail" && type === "text",
  );
}

/** @param {Controller} app @param {Resource} resource @param {Row} row */
function actions(app, resource, row) {
  const edit =
    resource.form === "dialog"
      ? button(words.edit, () => showDialog(formName(resource, row), form(app, resource, row, true)))
      : tag(
          "a",
          { href: app.href(`${resource.path}/${row.id}/edit${app.query().size ? `?${app.query()}` : ""}`) },
          words.edit,
        );
  const copy = button(words.copy, () => app.write(resource, "copy", copy, row));
  const remove = button(words.delete, () =>
    confirmDelete(resource, () => app.write(resource, "delete", remove, row)),
  );
  return tag(
    "div",
    { className: "actions" },
    offers(resource, "update") && edit,
    resource.copies && offers(resource, "copy") && copy,
    offers(resource, "delete") && remove,
  );
}

/** @param {Controller} app @param {Resource} resource @param {Listing} list */
function pager(app, resource, { page, pages }) {
  /** @param {string} name @param {number} to */
  const turn = (name, to) =>
    Object.assign(
      button(name, () => app.refine(resource, { page: String(to) })),
      { disabled: to < 1 || to > pages },
    );
  if (resource.paging === "more") return page < pages && turn(words.more, page + 1);
  const place = tag("span", {}, `Page ${page} of ${pages}`);
  return (
    pages > 1 &&
    tag("nav", { "aria-label": "Pages" }, turn("Previous", page - 1), place, turn(words.next, page + 1))
  );
}
