// The drills: for each way of acting, a page and a goal that needs it.

drills.click = (page) => {
  const records = newRecords();
  const { phrase, wanted } = chooseOne(records);
  if (random() < 0.35) {
    const tools = some("Open Archive Delete Share Pin Edit Buy".split(" "), between(1, 3));
    const tool = oneOf(tools);
    /** @type {(item: Item, name: string) => HTMLElement} */
    const button = (item, name) =>
      make("button", { onclick: () => finish(item === wanted[0] && name === tool) }, name);
    showRecords(page, records, undefined, (item) => tools.map((name) => button(item, name)));
    return `${tool} ${phrase}.`;
  }
  const [tag, isAtOnce] = [oneOf(/** @type {const} */ (["button", "a", "span"])), random() < 0.5];
  /** @type {HTMLElement[]} */
  const titles = [];
  let isRight = false;
  showRecords(page, records, (item, title) => {
    const element = make(tag, { style: "cursor: pointer;" }, title);
    element.onclick = () => {
      isRight = item === wanted[0];
      for (const other of titles) other.style.background = other === element ? "lightgray" : "";
      if (isAtOnce) finish(isRight);
    };
    titles.push(element);
    return element;
  });
  return `${say("click|choose|pick|select|find")} ${phrase}${isAtOnce ? "." : addCommit(page, () => isRight)}`;
};

drills.tick = (page) => {
  const [records, type] = [newRecords(), say("checkbox|checkbox|radio")];
  const { phrase, wanted } = type === "radio" ? chooseOne(records) : chooseSome(records);
  const boxes = new Map(records.items.map((item) => [item, make("input", { type, name: "choice" })]));
  showRecords(page, records, (item, title) => make("label", {}, boxes.get(item) ?? "", title));
  const isSolved = () => [...boxes].every(([item, box]) => box.checked === wanted.includes(item));
  return `${say("tick|select|check|mark")} ${phrase}${addCommit(page, isSolved)}`;
};

drills.fill = (page) => {
  const labels = some("volume level speed width limit title city owner group stage".split(" "), 3);
  const fields = labels.slice(0, oneOf([1, 1, 1, 2, 2, 3])).map((label) => ({ label, ...newField() }));
  const isNamed = fields.length > 1 || random() < 0.6;
  for (const { label, element } of fields) addField(page, isNamed ? label : "", element);
  const clauses = some(fields, fields.length).map(({ label, noun, shown }) => {
    const field = `the ${isNamed ? label : noun}`;
    return say(
      `${say("set|change")} ${field} to ${shown}|${say("choose|enter|put")} ${shown} ${say("for|in|as")} ${field}`,
    );
  });
  return clauses.join(say(", | and ")) + addCommit(page, () => fields.every(({ isSet }) => isSet()));
};

drills.copy = (page) => {
  const sources = oneOf([fromRecords, fromPairs, fromMessage, fromField])(page);
  const isNamed = sources.length > 1 || random() < 0.3;
  const fields = sources.map(({ label }) => addField(page, isNamed ? label : "", make("input")));
  const isSolved = () => sources.every(({ text }, at) => fields[at].value === text);
  const phrases = sources.map(({ phrase }) => phrase).join(" and ");
  const where = say(`| ${say("into|in")} the ${say("field|box|form|input")}`);
  return `${say("copy|enter|type|fill in|write")} ${phrases}${where}${addCommit(page, isSolved)}`;
};

drills.drag = (page) => {
  const [records, isAtOnce] = [newRecords(), random() < 0.5];
  const { phrase, wanted } = chooseOne(records);
  const names = some(oneOf([COLORS, NAMES]), between(1, 3));
  const [target, noun] = [oneOf(names), say("box|area|folder|tray")];
  /** @type {Map<Item, string>} */
  const dropped = new Map();
  /** @type {{item: Item, element: HTMLElement} | null} */
  let held = null;
  showRecords(page, records, (item, title) => {
    const element = make("div", { style: "cursor: move; user-select: none;" }, title);
    element.onpointerdown = () => {
      held = { item, element };
    };
    return element;
  });
  const isSolved = () => dropped.size === 1 && dropped.get(wanted[0]) === target;
  for (const name of names) {
    const isColor = COLORS.includes(name);
    const style = `width: 40px; min-height: 24px; background: ${isColor ? name : "white"}`;
    const zone = make("div", { className: "card dropzone", style }, isColor ? "" : capital(name));
    zone.onpointerup = () => {
      if (!held) return;
      dropped.set(held.item, name);
      zone.append(held.element);
      if (isAtOnce) finish(isSolved());
    };
    page.append(zone);
  }
  window.onpointerup = () => {
    held = null;
  };
  const move = `${say("drag|move|put")} ${phrase} ${say("to|into|onto")} the ${target} ${noun}`;
  return move + (isAtOnce ? "." : addCommit(page, isSolved));
};

drills.press = (page) => {
  const key = say("Home|End|PageUp|PageDown|Backspace|Delete|F2|ArrowLeft|ArrowRight");
  const labels = some(NAMES, between(1, 2));
  const target = oneOf(labels);
  for (const label of labels) {
    addField(page, label, make("input")).onkeyup = (event) => {
      if (event.key === key && !event.ctrlKey) finish(label === target);
    };
  }
  return `${say("press|hit")} the ${key} key in the ${target} field.`;
};

drills.point = (page) => {
  const surface = addSurface(page);
  const places = [
    "top left",
    "top",
    "top right",
    "left",
    "middle",
    "right",
    "bottom left",
    "bottom",
    "bottom right",
  ];
  const colors = some(COLORS, between(1, 3));
  const squares = some([...places.keys()], colors.length);
  const figures = colors.map((color, at) => {
    const [x, y, isRound] = [
      20 + 50 * (squares[at] % 3),
      20 + 50 * Math.floor(squares[at] / 3),
      random() < 0.5,
    ];
    const size = between(17, 23);
    surface.innerHTML += isRound
      ? `<circle cx="${x}" cy="${y}" r="${size}" fill="${color}"/>`
      : `<rect x="${x - size}" y="${y - size}" width="${2 * size}" height="${2 * size}" fill="${color}"/>`;
    return `${say(`${color} ${isRound ? "circle" : "square"}|${color} shape|shape at the ${places[squares[at]]}`)}`;
  });
  const [wanted, isAtOnce] = [between(0, figures.length - 1), random() < 0.6];
  const note = page.appendChild(make("p"));
  let isRight = false;
  watchStrokes(surface, (_, start) => {
    const hit = [...surface.children].indexOf(/** @type {Element} */ (start));
    isRight = hit === wanted;
    if (hit >= 0 && isAtOnce) finish(isRight);
    else if (hit >= 0) note.textContent = `Marked shape ${hit + 1}`;
  });
  return `${say("point at|mark|touch|click")} the ${figures[wanted]}${isAtOnce ? "." : addCommit(page, () => isRight)}`;
};

drills.draw = (page) => {
  /** @type {[string, (x: number, y: number) => boolean][]} */
  const courses = [
    ["to the right", (x, y) => x > 0 && !y],
    ["to the left", (x, y) => x < 0 && !y],
    ["upwards|to the top", (x, y) => !x && y < 0],
    ["downwards|to the bottom", (x, y) => !x && y > 0],
    ["that is horizontal", (x, y) => !!x && !y],
    ["that is vertical", (x, y) => !x && !!y],
    ["that is diagonal", (x, y) => !!x && !!y],
  ];
  const [surface, [course, follows], isAtOnce] = [addSurface(page), oneOf(courses), random() < 0.6];
  let isRight = false;
  watchStrokes(surface, ([x, y]) => {
    if (!x && !y) return;
    isRight = follows(x, y);
    surface.innerHTML = `<line x1="${70 - x / 2}" y1="${70 - y / 2}" x2="${70 + x / 2}" y2="${70 + y / 2}" stroke="black"/>`;
    if (isAtOnce) finish(isRight);
  });
  return `${say("draw|make")} a ${say("line|stroke")} ${say(course)}${isAtOnce ? "." : addCommit(page, () => isRight)}`;
};

/**
 * @template {HTMLElement} Field
 * @param {HTMLElement} page
 * @param {string} label
 * @param {Field} field
 */
function addField(page, label, field) {
  if (label) field.ariaLabel = capital(label);
  page.append(make("p", {}, ...(label ? [make("label", {}, `${capital(label)} `)] : []), field));
  return field;
}

/** @returns {{element: HTMLElement, noun: string, shown: string, isSet: () => boolean}} */
function newField() {
  const type = say("range|range|range|number|text|date|select");
  if (type === "select") {
    const options = some(NAMES, between(3, 6)).map(capital);
    const [element, shown] = [
      make("select", {}, ...options.map((it) => new Option(it))),
      oneOf(options.slice(1)),
    ];
    return { element, noun: "list", shown, isSet: () => element.value === shown };
  }
  const [least, span] = [oneOf([0, 0, 1, 10, -20]), oneOf([10, 20, 50, 100])];
  const [start, number] = some([...Array(span + 1).keys()], 2).map((it) => String(least + it));
  const element = make(
    "input",
    type === "range" ? { type, min: least, max: least + span, value: start } : { type },
  );
  const value = type === "text" ? newName() : type === "date" ? dayOf(between(1, 99)) : number;
  const [noun, shown] = [type === "range" ? "slider" : "field", type === "text" ? `"${value}"` : value];
  return { element, noun, shown, isSet: () => element.value === value };
}

/** @typedef {(page: HTMLElement) => {label: string, phrase: string, text: string}[]} Source Shows texts to copy. */

/** @type {Source} */
function fromRecords(page) {
  const records = newRecords();
  const { phrase, wanted } = chooseOne(records);
  showRecords(page, records);
  const [texts, { name }] = [textsOf(records, wanted[0]), wanted[0]];
  if (!name) return [{ label: records.noun, phrase, text: texts[0] }];
  const at = between(0, texts.length - 1);
  const label = at ? records.columns[at - 1].label : "name";
  return [{ label, phrase: `the ${label} of ${phrase}`, text: texts[at] }];
}

/** @type {Source} */
function fromPairs(page) {
  const labels = some("name city owner code reference team model phone serial".split(" "), between(1, 5));
  const pairs = labels.map((label) => ({ label, phrase: `the ${label}`, text: oneOf([newName, newCode])() }));
  const [outer, row, part] = oneOf(
    /** @type {const} */ ([
      ["table", "tr", "td"],
      ["dl", "div", "dd"],
    ]),
  );
  const rows = pairs.map(({ label, text }) =>
    make(row, {}, make(part, {}, capital(label)), make(part, {}, text)),
  );
  page.append(make(outer, {}, ...rows));
  return some(pairs, oneOf([1, 1, 2]));
}

/** @type {Source} */
function fromMessage(page) {
  const label = say("code|name|word|phrase");
  const text = label === "code" ? newCode() : newName();
  const lines = [
    `Your ${label} is ${label === "code" ? text : `"${text}"`}.`,
    `Type "${text}" to confirm.`,
    text,
  ];
  page.append(make("p", {}, oneOf(lines)));
  return [{ label, phrase: `the ${label} ${say("shown|above|on the page")}`, text }];
}

/** @type {Source} */
function fromField(page) {
  const labels = some(NAMES, between(1, 2));
  const sources = labels.map((label) => {
    const text = oneOf([newName, newCode])();
    addField(
      page,
      label,
      make(random() < 0.5 ? "input" : "textarea", { value: text, readOnly: random() < 0.5 }),
    );
    return { label: "copy", phrase: `the ${say("text|value|content")} of ${capital(label)}`, text };
  });
  return some(sources, 1);
}

/** @param {HTMLElement} page */
function addSurface(page) {
  page.insertAdjacentHTML("beforeend", '<svg width="140" height="140" style="border: 1px solid gray"></svg>');
  return /** @type {SVGSVGElement} */ (page.lastElementChild);
}

/**
 * @param {SVGSVGElement} surface
 * @param {(way: number[], start: EventTarget | null) => void} ended Gets how far the pointer went, and from what.
 */
function watchStrokes(surface, ended) {
  surface.onpointerdown = (down) => {
    surface.onpointerup = (up) => ended([up.x - down.x, up.y - down.y].map(Math.round), down.target);
  };
}
