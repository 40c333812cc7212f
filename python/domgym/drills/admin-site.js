// The pages of a generated admin site. Each site has its own layout and words, as real ones do.

/**
 * @typedef {object} View What the list on the screen shows.
 * @property {Table} table
 * @property {string} [search]
 * @property {string} [filter]
 * @property {string} [order] A column's label.
 */

const FILLERS = entries(
  "Help About Docs Support Timeline Changelog Statistics Activity Recent_changes View_site",
);

class Site {
  tables = newTables();
  /** @type {View | null} */
  view = null;
  /** Is called whenever the data or the view may have changed. */
  onChange = () => {};
  style = {
    menu: say("side|side|top|index"),
    entrance: say("|||Admin|Dashboard|Manage"),
    isFolded: random() < 0.6,
    create: say("Add {}|Add {}|New {}|Create new {}|Add row|Create|+ Add|Add a new {}"),
    createInMenu: random() < 0.2,
    createInList: random() < 0.12,
    opener: say("name|name|name|id|button"),
    hasDetails: random() < 0.35,
    rowTools: say("||shown|menu"),
    edit: say("Edit|Edit|Change|Modify"),
    remove: say("Delete|Delete|Remove"),
    confirm: say("|Delete|Yes, I'm sure|Confirm|Yes, delete it|OK"),
    save: say("Save|Save|Submit|Save changes|Apply changes|Submit changes|Update"),
    others: some(entries("Cancel Preview Back Reset History"), between(0, 2)),
    folded: say("||||Advanced|More options|Details"),
    search: say("Search|Go|Filter|"),
    colon: say("|:"),
    fillers: some(FILLERS, between(1, 6)),
  };

  /** @param {HTMLElement} page */
  constructor(page) {
    this.page = page;
    page.style.cssText = `font-size: ${between(13, 16)}px; padding-bottom: 40px`;
  }

  start() {
    const { entrance, fillers } = this.style;
    if (!entrance) return this.home();
    const links = [
      this.link(entrance, () => this.home()),
      ...fillers.map((it) => this.link(it, () => this.start())),
    ];
    this.page.replaceChildren(make("nav", {}, ...some(links, 7)), make("h1", {}, "Welcome"));
    history.replaceState(null, "", "#/");
  }

  /** @type {(name: string, go: () => void) => HTMLElement} */
  link(name, go) {
    const link = make(
      "a",
      { href: `#/${name.toLowerCase().replace(/\W+/g, "-")}`, style: "margin: 4px" },
      name,
    );
    link.onclick = (event) => {
      event.preventDefault();
      go();
      this.onChange();
    };
    return link;
  }

  /** @type {(name: string, go: () => void) => HTMLElement} */
  button(name, go) {
    const button = make("button", { type: "button" }, name);
    button.onclick = () => {
      go();
      this.onChange();
    };
    return button;
  }

  /** @type {(name: string, parts: HTMLElement[]) => HTMLElement} They show once its button is pressed. */
  fold(name, parts) {
    const inside = make("div", { hidden: true }, ...parts);
    const button = this.button(name, () => {
      inside.hidden = !inside.hidden;
      button.ariaExpanded = String(!inside.hidden);
    });
    button.ariaExpanded = "false";
    return make("div", {}, button, inside);
  }

  /** @type {(table: Table) => void} */
  open = (table) => (table.noun ? this.list({ table }) : this.edit(table, table.rows[0]));

  /** @type {(table: Table) => HTMLElement} */
  creator = (table) => this.link(this.style.create.replace("{}", table.noun), () => this.edit(table, null));

  menu() {
    const { menu, isFolded, createInMenu, fillers } = this.style;
    /** @type {(table: Table) => HTMLElement} */
    const entry = (table) => {
      const creator =
        createInMenu && table.noun ? [this.link(`New ${table.noun}`, () => this.edit(table, null))] : [];
      return make(
        "div",
        {},
        this.link(table.title, () => this.open(table)),
        ...creator,
      );
    };
    const groups = Map.groupBy(menu === "index" ? [] : this.tables, (table) => table.group);
    const parts = [...groups].flatMap(([group, tables]) => {
      const links = tables.map(entry);
      return group && isFolded ? [this.fold(group, links)] : [make("b", {}, group), ...links];
    });
    const others = ["Home", ...fillers].map((name) =>
      make(
        "div",
        {},
        this.link(name, () => this.home(name)),
      ),
    );
    const style =
      menu === "side" ? "float: left; width: 240px; height: 740px" : "display: flex; flex-wrap: wrap";
    return make("nav", { style }, others[0], ...parts, ...others.slice(1));
  }

  /** @type {(title: string, ...parts: (Node | string)[]) => void} */
  show(title, ...parts) {
    this.view = null;
    const main = make("main", { style: "overflow: hidden" }, make("h1", {}, title), ...parts);
    this.page.replaceChildren(this.menu(), main);
    history.replaceState(null, "", `#/${title.toLowerCase().replace(/\W+/g, "/")}`);
    scrollTo(0, 0);
  }

  home(title = "Home") {
    if (title !== "Home" || this.style.menu !== "index")
      return this.show(title, make("p", {}, "Nothing is new."));
    const rows = this.tables.map((table) => {
      const tools = [
        this.link("Add", () => this.edit(table, null)),
        this.link("Change", () => this.open(table)),
      ];
      const cells = [this.link(table.title, () => this.open(table)), ...(table.noun ? tools : [])];
      return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
    });
    this.show("Administration", make("table", {}, ...rows));
  }

  /** @type {(view: View, message?: string) => void} */
  list(view, message = "") {
    const { table, search = "", filter, order } = view;
    const [name, chooser] = [table.columns[0].label, table.columns.find(({ type }) => type === "select")];
    const rows = table.rows.filter(
      (row) =>
        row[name].toLowerCase().includes(search.toLowerCase()) &&
        (!filter || row[chooser?.label ?? ""] === filter),
    );
    if (order) rows.sort((a, b) => a[order].localeCompare(b[order], "en", { numeric: true }));
    const box = make("input", { type: "search", placeholder: "Search", value: search });
    const options = ["", ...(chooser?.options ?? [])].map(
      (it) => new Option(it || "All", it, false, it === filter),
    );
    const select = make("select", { ariaLabel: chooser?.label }, ...options);
    const finder = this.form(this.style.search, [box, ...(chooser ? [select] : [])], () =>
      this.list({ table, search: box.value, filter: select.value }),
    );
    if (!this.style.search) select.onchange = () => finder.requestSubmit();
    const headers = table.columns.map(({ label }) =>
      this.link(label, () => this.list({ ...view, order: label })),
    );
    const head = [...(this.style.opener === "id" ? ["ID"] : []), ...headers].map((it) => make("th", {}, it));
    const body = rows.map((row) => make("tr", {}, ...this.cells(table, row).map((it) => make("td", {}, it))));
    const grid = make("table", {}, make("tr", {}, ...head), ...body);
    const parts = this.style.createInList
      ? [finder, grid, this.editor(table, null)]
      : [this.creator(table), finder, grid];
    this.show(table.title, make("p", { role: "status" }, message), ...parts);
    this.view = view;
  }

  /** @type {(table: Table, row: Row) => (HTMLElement | string)[]} */
  cells(table, row) {
    const { opener, hasDetails, rowTools, edit } = this.style;
    const open = () => (hasDetails ? this.details(table, row) : this.edit(table, row));
    const [name, ...rest] = table.columns.map(({ label }) => row[label]);
    const id = opener === "id" ? [this.link(String(table.rows.indexOf(row) + 1), open)] : [];
    const tools = [this.link(edit, () => this.edit(table, row)), ...this.tools(table, row)];
    const shown = rowTools === "menu" ? [this.fold("Actions", tools)] : rowTools ? tools : [];
    const viewer = opener === "button" ? [this.link(hasDetails ? "View" : edit, open)] : [];
    return [...id, opener === "name" ? this.link(name, open) : name, ...rest, ...viewer, ...shown];
  }

  /** @type {(table: Table, row: Row) => HTMLElement[]} */
  tools(table, row) {
    const { remove, confirm } = this.style;
    const erase = () => {
      table.rows = table.rows.filter((it) => it !== row);
      this.list({ table }, `The ${table.noun} was deleted.`);
    };
    const ask = () => {
      const question = make(
        "p",
        {},
        `Are you sure that you want to delete "${row[table.columns[0].label]}"?`,
      );
      const no = this.link("Cancel", () => this.open(table));
      this.show(`${remove} ${table.noun}`, question, this.form(confirm, [], erase), no);
    };
    /** @param {string} action */
    const apply = (action) => {
      row[action] = "done";
      this.list({ table }, "Done.");
    };
    const actions = table.actions.map((action) => this.button(action, () => apply(action)));
    return [...actions, this.link(remove, confirm ? ask : erase)];
  }

  /** @type {(table: Table, row: Row) => void} */
  details(table, row) {
    const pairs = table.attributes.map(({ label }) =>
      make("tr", {}, make("th", {}, label), make("td", {}, row[label])),
    );
    const comment = make("textarea");
    const form = this.form("Post", [make("label", {}, "Comment ", comment)], () => {
      if (comment.value) row.Comment = comment.value;
      this.details(table, row);
    });
    const tools = [this.link(this.style.edit, () => this.edit(table, row)), ...this.tools(table, row)];
    this.show(row[table.columns[0].label], ...tools, make("table", {}, ...pairs), form);
  }

  /** @type {(table: Table, row: Row | null) => void} */
  edit(table, row) {
    const title = table.noun ? `${row ? this.style.edit : "New"} ${table.noun}` : table.title;
    const tools = row && table.noun && !this.style.hasDetails ? this.tools(table, row) : [];
    this.show(title, this.editor(table, row), ...tools);
  }

  /** @type {(table: Table, row: Row | null) => HTMLElement} */
  editor(table, row) {
    const { save, others, folded, colon } = this.style;
    const fields = table.attributes.map((it) => fieldOf(it, row?.[it.label] ?? blankValue(it)));
    const lines = fields.map(({ element }, at) => {
      const label = make("label", { htmlFor: `field-${at}` }, table.attributes[at].label + colon);
      label.style.cssText = "display: inline-block; width: 170px";
      return make("div", { style: "margin: 14px 0" }, label, Object.assign(element, { id: `field-${at}` }));
    });
    const cut = folded && lines.length > 4 ? 3 : lines.length;
    const later = lines.filter((_, at) => at >= cut && !table.attributes[at].isRequired);
    const parts = [
      ...lines.filter((it) => !later.includes(it)),
      ...(later.length ? [this.fold(folded, later)] : []),
    ];
    const form = this.form(
      row || save.includes("hanges") ? save : save.replace("Update", "Create"),
      parts,
      () => {
        const values = Object.fromEntries(fields.map(({ read }, at) => [table.attributes[at].label, read()]));
        if (row) Object.assign(row, values);
        else table.rows.push(values);
        if (table.noun) this.list({ table }, `The ${table.noun} was saved.`);
        else this.edit(table, row);
      },
    );
    form.append(...others.map((name) => this.button(name, () => this.open(table))));
    return form;
  }

  /** @type {(button: string, parts: HTMLElement[], submit: () => void) => HTMLFormElement} */
  form(button, parts, submit) {
    const form = make("form", {}, ...parts, button && make("button", {}, button));
    form.onsubmit = (event) => {
      event.preventDefault();
      submit();
      this.onChange();
    };
    return form;
  }
}

/** @type {(attribute: Attribute) => string} What a new record's form shows. */
const blankValue = ({ type, options }) => (type === "switch" ? "off" : type === "select" ? options[0] : "");

/** @type {(attribute: Attribute, value: string) => {element: HTMLElement, read: () => string}} */
function fieldOf({ type, options, isRequired: required }, value) {
  if (type === "switch") {
    const element = make("input", { type: "checkbox", checked: value === "on" });
    return { element, read: () => (element.checked ? "on" : "off") };
  }
  const element =
    type === "select"
      ? make("select", {}, ...options.map((it) => new Option(it, it, it === value, it === value)))
      : type === "long"
        ? make("textarea", { defaultValue: value, required, rows: 5 })
        : make("input", { type, defaultValue: value, required });
  element.style.cssText = "max-width: none; width: 320px";
  return { element, read: () => element.value };
}
