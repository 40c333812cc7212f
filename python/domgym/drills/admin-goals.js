// The goals of `drill-admin`. They are worded as those of mined tasks are, for which it prepares a policy.

/**
 * @typedef {object} Goal
 * @property {string} text It begins in lower case.
 * @property {() => void} [change] Makes the wanted change to the data.
 * @property {(view: View) => boolean} [shows]
 * @property {string} [answer]
 *
 * @typedef {(site: Site, table: Table) => Goal | undefined} GoalMaker Nothing if the table does not allow it.
 */

drills.admin = (page) => {
  const site = new Site(page);
  const stored = () => JSON.stringify(site.tables.map(({ rows }) => rows));
  const [first, second] = some(site.tables, 2);
  const goals =
    random() < 0.1 ? [newGoal(site, first, WRITES), newGoal(site, second, WRITES)] : [newGoal(site, first)];
  const [{ shows, answer }] = goals;

  // The data as it is at first and after each goal. Any other is a mistake.
  const rows = site.tables.map((table) => structuredClone(table.rows));
  const stages = [stored()];
  for (const { change } of goals) {
    change?.();
    stages.push(stored());
  }
  site.tables.forEach((table, at) => {
    table.rows = rows[at];
  });

  site.onChange = () => {
    const stage = stages.indexOf(stored());
    // As in a mined task, a mistake costs nothing. A penalty would teach the policy never to save.
    if (stage < 0) finish(false, 0);
    else if (stage === goals.length || (site.view && shows?.(site.view))) finish(true);
  };
  site.start();
  if (answer) document.body.append(answerField(answer));
  return goals.map(({ text }) => text).join(" Then ");
};

/** @type {(site: Site, table: Table, makers?: GoalMaker[]) => Goal} */
function newGoal(site, table, makers = [...WRITES, ...READS]) {
  const goal = (table.noun ? oneOf(makers) : setting)(site, table);
  return goal ?? newGoal(site, table, makers);
}

/** @param {string} answer */
function answerField(answer) {
  const style = "position: fixed; left: 0; bottom: 0; width: 100%; max-width: none; height: 24px";
  const field = make("input", { ariaLabel: "Answer", required: true, style });
  field.oninput = () => finish(field.value === answer, 0);
  return make("form", {}, field);
}

/** @type {(label: string) => string} Plain nouns are in lower case, and other labels in quotes. */
const labelled = (label) => (/\b(to|in|is|use|show)\b/i.test(label) ? `"${label}"` : label.toLowerCase());

/** @type {(label: string) => string} */
const the = (label) => labelled(label).replace(/^(?!")/, "the ");

/** @type {(parts: string[]) => string} */
const listed = (parts) => [parts.slice(0, -1).join(", "), parts.at(-1)].filter(Boolean).join(" and ");

/** @type {(table: Table, chance: number) => string} */
function area({ group, title }, chance) {
  if (random() >= chance) return "";
  return `in ${group && random() < 0.4 ? `"${group}" > ` : ""}"${title}", `;
}

/** @type {(table: Table, row: Row) => string} */
const subject = (table, row) =>
  `${random() < 0.9 ? `the ${table.noun} ` : ""}"${row[table.columns[0].label]}"`;

/** @type {(attribute: Attribute, value: string) => string} */
function otherValue({ type, options }, value) {
  if (type === "switch") return value === "on" ? "off" : "on";
  return type === "select" ? oneOf(options.filter((it) => it !== value)) : freshValue(type);
}

/** @type {(table: Table, row: Row) => {values: Row, orders: string, change: () => void}} */
function changesTo({ attributes }, row) {
  const chosen = some(attributes, oneOf([1, 1, 1, 2]));
  const values = Object.fromEntries(chosen.map((it) => [it.label, otherValue(it, row[it.label])]));
  const orders = chosen.map(({ label, type }) =>
    type === "switch" ? `turn ${values[label]} "${label}"` : `set ${the(label)} to "${values[label]}"`,
  );
  return { values, orders: listed(orders), change: () => void Object.assign(row, values) };
}

/** @type {GoalMaker} */
function setting(_, table) {
  const { orders, change } = changesTo(table, table.rows[0]);
  return { text: `${area(table, 1)}${orders}.`, change };
}

/** @type {GoalMaker} */
function create(_, table) {
  const extra = some(table.attributes, between(0, 2));
  const chosen = table.attributes.filter(
    (it) => (it.isRequired && it.type !== "select") || extra.includes(it),
  );
  const row = Object.fromEntries(
    table.attributes.map((it) => [
      it.label,
      chosen.includes(it) ? otherValue(it, blankValue(it)) : blankValue(it),
    ]),
  );
  const details = chosen.map(({ label, type }) => {
    if (type === "switch") return `"${label}" turned on`;
    return `${labelled(label).replace(/"$/, '" set to')} "${row[label]}"`;
  });
  const thing = `${/^[aeio]/.test(table.noun) ? "an" : "a"} ${table.noun} with ${listed(details)}`;
  return { text: `${area(table, 0.15)}create ${thing}.`, change: () => void table.rows.push(row) };
}

/** @type {GoalMaker} */
function edit(_, table) {
  const row = oneOf(table.rows);
  const { values, orders, change } = changesTo(table, row);
  const isOneValue = Object.keys(values).length === 1 && orders.startsWith("set");
  const text = isOneValue
    ? orders.replace(/ to (?="[^"]*"$)/, ` of ${subject(table, row)} to `)
    : `for ${subject(table, row)}, ${orders}`;
  return { text: `${area(table, 0.2)}${text}.`, change };
}

/** @type {GoalMaker} */
function remove(_, table) {
  const row = oneOf(table.rows);
  const change = () => void table.rows.splice(table.rows.indexOf(row), 1);
  return { text: `${area(table, 0.2)}delete ${subject(table, row)}.`, change };
}

/** @type {GoalMaker} */
function act(site, table) {
  const [row, action, text] = [oneOf(table.rows), oneOf(table.actions), freshValue("text")];
  /** @type {(values: Row) => () => void} */
  const setting = (values) => () => void Object.assign(row, values);
  if (site.style.hasDetails && (!action || random() < 0.5))
    return {
      text: `add the comment "${text}" to ${subject(table, row)}.`,
      change: setting({ Comment: text }),
    };
  if (action)
    return { text: `apply "${action}" to ${subject(table, row)}.`, change: setting({ [action]: "done" }) };
}

/** @type {GoalMaker} */
function ask(_, table) {
  const [row, column] = [oneOf(table.rows), oneOf(table.columns.slice(1))];
  if (!column) return;
  const name = labelled(column.label);
  const asked = /["s]$/.test(name) ? `what is in the column "${column.label}" for` : `what is the ${name} of`;
  return { text: `${area(table, 1)}${asked} ${subject(table, row)}?`, answer: row[column.label] };
}

/** @type {GoalMaker} */
function arrange(_, table) {
  const [{ label }, chooser] = [oneOf(table.columns), table.columns.find(({ type }) => type === "select")];
  const [word, option] = [
    oneOf(table.rows)[table.columns[0].label].split(" ")[0],
    oneOf(chooser?.options ?? []),
  ];
  const list = `the ${table.noun} list`;
  /** @type {[string, Omit<View, "table">][]} */
  const ways = [
    [`sort ${list} by "${label}", ascending`, { order: label }],
    [`search ${list} for "${word}"`, { search: word }],
  ];
  if (chooser) ways.push([`filter ${list} by "${chooser.label}" set to "${option}"`, { filter: option }]);
  const [text, wanted] = oneOf(ways);
  const keys = /** @type {const} */ (["order", "search", "filter"]);
  /** @param {View} view */
  const shows = (view) =>
    view.table === table && keys.every((key) => (view[key] ?? "") === (wanted[key] ?? ""));
  return { text: `${area(table, 1)}${text}.`, shows };
}

const WRITES = [create, create, create, edit, edit, edit, edit, remove, act];
const READS = [ask, ask, ask, arrange, arrange];
