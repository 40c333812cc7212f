// The data of a generated admin site: tables of records, and pages of settings.

/**
 * @typedef {object} Attribute
 * @property {string} label
 * @property {"text" | "long" | "email" | "number" | "select" | "switch"} type
 * @property {string[]} options
 * @property {boolean} isRequired
 *
 * @typedef {Record<string, string>} Row Its values by label. A switch is "on" or "off".
 *
 * @typedef {object} Table A page of settings is a table with one row and no noun.
 * @property {string} noun
 * @property {string} title
 * @property {string} group The menu that it is in, or nothing.
 * @property {Attribute[]} attributes The first names a record.
 * @property {Attribute[]} columns Those that its list shows.
 * @property {string[]} actions What a button can do to a record.
 * @property {Row[]} rows
 */

/** @type {(text: string) => string[]} Entries have spaces between them, and an underscore for their own. */
const entries = (text) => text.split(/\s+/).map((entry) => entry.replaceAll("_", " "));

const NOUNS =
  entries(`account address album article asset author badge banner board book booking branch campaign
  category channel client collection company contact contract coupon course customer department device document
  employee event expense folder gallery group invoice job label lead lesson location member menu note offer order
  page partner payment plan playlist post product project recipe region report review role room rule section site
  snippet supplier survey tag task team template ticket topic user vehicle vendor venue warehouse webhook
  product_type price_list mailing_list work_item stock_alert shipping_zone`);
const GROUPS = entries("Content Catalog People Sales Library Operations Data Marketing Structure Records");
const AREAS = entries(`Preferences Profile General Appearance Notifications Localization Privacy Site_settings
  Configuration Display Editor Basic_settings My_account Options`);
const ACTIONS = entries("Archive Publish Deactivate Lock Pin Approve Close Duplicate Unpublish Subscribe");
const LABELS = {
  text: entries(`Slug Code City Owner Subtitle Reference Alias First_name Last_name Nickname Keywords Location Phone
    Street Website Caption Short_name Display_name Menu_title Author Company Label Prefix Tagline Assigned_to`),
  long: entries("Description Notes Body Details Content Text Remarks Bio Footer Instructions Signature"),
  email: entries("Email Email_address Contact_email Sender"),
  number: entries("Amount Price Quantity Rating Weight Position Limit Duration Budget Capacity"),
  select:
    entries(`Status Priority Type Language Country Currency Level Theme Size Visibility Stage Template Version
    Severity Time_zone Parent Format Component`),
  switch:
    entries(`Active Enabled Is_public Featured Staff_status Show_in_menus Allow_comments Send_reminders Hidden
    Verified Track_stock Use_defaults Default Requires_approval`),
};

/** @type {(type: Attribute["type"]) => string} A value that no record has, as a mined task draws it. */
function freshValue(type) {
  const letters = some([..."abcdefghijklmnopqrstuvwxyz"], 8).join("");
  if (type === "number") return String(between(1e8, 1e9 - 1));
  return type === "email" ? `test.${letters}@example.com` : `test${letters}`;
}

/** @type {(attribute: Attribute) => string} */
function storedValue({ type, options }) {
  if (type === "select") return oneOf(options);
  if (type === "switch") return say("on|off");
  if (type === "number") return String(between(1, 999));
  if (type === "email") return `${oneOf(NAMES)}@example.org`;
  return type === "long" ? capital(some(NAMES, between(2, 5)).join(" ")) : newName();
}

/** @type {(count: number) => Attribute[]} */
function newAttributes(count) {
  /** @type {Attribute["type"][]} */
  const types = ["text", "text", "long", "email", "number", "select", "select", "switch", "switch", "text"];
  const drawn = Array.from({ length: count }, () => {
    const type = oneOf(types);
    const options = some(NAMES, between(3, 6)).map(oneOf([capital, String]));
    return { label: oneOf(LABELS[type]), type, options, isRequired: type !== "switch" && random() < 0.1 };
  });
  return drawn.filter(({ label }, at) => drawn.findIndex((it) => it.label === label) === at);
}

/** @type {(attributes: Attribute[]) => Row} */
const newRow = (attributes) => Object.fromEntries(attributes.map((it) => [it.label, storedValue(it)]));

/** @type {(noun: string, group: string) => Table} */
function newTable(noun, group) {
  const label = say("Name|Name|Title|Title|Summary|Subject|Username");
  /** @type {Attribute[]} */
  const attributes = [
    { label, type: "text", options: [], isRequired: true },
    ...newAttributes(between(1, 11)),
  ];
  const short = attributes.slice(1).filter(({ type }) => type !== "long" && type !== "switch");
  const rows = some(NAMES, between(2, 7)).map((name) => ({
    ...newRow(attributes),
    [label]: capital(random() < 0.5 ? name : `${name} ${oneOf(THINGS)}`),
  }));
  const plural = noun.replace(/(?<=[^aeiou])y$/, "ie").replace(/(ss|ch)$/, "$1e");
  const columns = [attributes[0], ...some(short, between(1, 4))];
  const actions = some(ACTIONS, oneOf([0, 0, 1, 2]));
  return { noun, title: capital(`${plural}s`), group, attributes, columns, actions, rows };
}

/** @returns {Table[]} */
function newTables() {
  const groups = oneOf([[""], [""], some(GROUPS, 2), ["", ...some(GROUPS, 2)]]);
  const tables = some(NOUNS, between(2, 10)).map((noun) => newTable(noun, oneOf(groups)));
  const group = say("||Settings");
  const settings = some(AREAS, between(1, 3)).map((title) => {
    const attributes = newAttributes(between(2, 9));
    return { noun: "", title, group, attributes, columns: [], actions: [], rows: [newRow(attributes)] };
  });
  return [...tables, ...settings];
}
