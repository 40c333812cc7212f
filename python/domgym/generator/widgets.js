// The kinds of widget. Each calls `reach` at the spots where `plan.js` may plant a fault.

(() => {
  const { tag, control, form, modal, reach } = generator.parts;

  /** @type {Widget} */
  function list(plan) {
    const rows = tag("ul");
    /** @param {string} text */
    function add(text) {
      const label = tag("span", {}, text);
      const tick = tag("input", { type: "checkbox", ariaLabel: "Done", onchange: () => reach(plan, "tick") });
      const row = tag("li", {}, tick, label);
      function rename() {
        modal((close) => [
          form([{ label: "New name", kind: "text", required: "marked" }], plan.commit, ([name]) => {
            label.textContent = name;
            close();
            reach(plan, "rename");
          }),
          control(plan, "Cancel", close),
        ]);
      }
      function remove() {
        row.remove();
        reach(plan, rows.children.length > 0 ? "remove" : "remove the last");
      }
      row.append(control(plan, "Rename", rename), control(plan, "Remove", remove));
      rows.append(row);
    }
    for (const name of plan.names.slice(0, plan.names.length % 3)) add(name);
    const adder = form(
      [{ label: `New ${plan.noun}`, kind: "text", required: "silently" }],
      "Add",
      ([text]) => {
        add(text);
        reach(plan, "add");
      },
    );
    return [adder, rows];
  }

  /** @type {Widget} */
  function single(plan) {
    const outcome = tag("p");
    function undo() {
      outcome.replaceChildren();
      reach(plan, "undo");
    }
    function accept() {
      outcome.replaceChildren(`The ${plan.noun} is stored. `, control(plan, "Undo", undo));
      reach(plan, "submit");
    }
    return [form(plan.fields, plan.commit, accept), outcome];
  }

  /** @type {Widget} */
  function wizard(plan) {
    const stage = tag("div");
    /** @param {number} first The first field of the step. */
    function show(first) {
      const isLast = first + 2 >= plan.fields.length;
      const onward = () => (isLast ? finish() : show(first + 2));
      stage.replaceChildren(form(plan.fields.slice(first, first + 2), isLast ? plan.commit : "Next", onward));
      function back() {
        show(first - 2);
        reach(plan, "go back");
      }
      if (first > 0) stage.append(control(plan, "Back", back));
    }
    function finish() {
      stage.replaceChildren(
        "All done. ",
        control(plan, `Another ${plan.noun}`, () => show(0)),
      );
      reach(plan, "finish");
    }
    show(0);
    return [stage];
  }

  /** @type {Widget} */
  function dialog(plan) {
    function open() {
      modal((close) => [
        ...plan.inner.map(draw),
        control(plan, "Close", () => {
          close();
          reach(plan, "close");
        }),
      ]);
      reach(plan, "open");
    }
    return [control(plan, `${plan.names[0]} ${plan.noun}`, open)];
  }

  /** @type {Widget} */
  function tabs(plan) {
    const panel = tag("div", { role: "tabpanel" });
    const heads = plan.names.map((name, index) => {
      function choose() {
        for (const head of heads) head.ariaSelected = String(head === heads[index]);
        panel.replaceChildren(draw(plan.inner[index]));
        reach(plan, name);
      }
      return Object.assign(control(plan, name, choose), { role: "tab" });
    });
    return [tag("div", { role: "tablist" }, ...heads), panel];
  }

  /** @type {Widget} */
  function folds(plan) {
    return plan.names.map((name, index) => {
      const head = tag("summary", { onclick: () => reach(plan, name) }, name);
      return tag("details", {}, head, draw(plan.inner[index]));
    });
  }

  /** @type {Widget} */
  function menu(plan) {
    const status = tag("p");
    const entries = plan.names.map((name) => {
      function choose() {
        toggle();
        status.textContent = `${name} was chosen.`;
        reach(plan, name);
      }
      return Object.assign(control(plan, name, choose), { role: "menuitem" });
    });
    const holder = tag("div", { role: "menu", hidden: true }, ...entries);
    const opener = control(plan, `More for this ${plan.noun}`, toggle);
    function toggle() {
      holder.hidden = !holder.hidden;
      opener.ariaExpanded = String(!holder.hidden);
    }
    return [opener, holder, status];
  }

  /** @type {Widget} */
  function login(plan) {
    const area = tag("div");
    /** @type {FieldPlan[]} */
    const fields = ["User name", "Password"].map((label) => ({ label, kind: "text", required: "marked" }));
    area.append(
      form(fields, "Log in", function logIn() {
        area.replaceChildren(...plan.inner.map(draw));
        reach(plan, "log in");
      }),
    );
    area.querySelectorAll("input")[1].type = "password";
    return [area];
  }

  /** @type {Widget} */
  function toolbar(plan) {
    const status = tag("p");
    const tools = plan.names.map((name) =>
      control(plan, name, function use() {
        status.textContent = `${name} was used.`;
        reach(plan, name);
      }),
    );
    return [tag("menu", { role: "toolbar" }, ...tools), status];
  }

  /** @type {Widget} */
  function search(plan) {
    const [results, detail] = [tag("ol"), tag("p")];
    const result = (/** @type {string} */ name) =>
      control(plan, `${name} ${plan.noun}`, function open() {
        detail.textContent = `All about ${name}.`;
        reach(plan, "open a result");
      });
    function find() {
      results.replaceChildren(...plan.names.map((name) => tag("li", {}, result(name))));
      reach(plan, "search");
    }
    return [
      form([{ label: `Search ${plan.noun}s`, kind: "text", required: "marked" }], "Find", find),
      results,
      detail,
    ];
  }

  /** @type {Widget} */
  function pager(plan) {
    const rows = tag("ul");
    let first = 0;
    function turn() {
      const row = () => tag("li", {}, tag("a", { href: `#/aside/${++first}` }, `${plan.noun} ${first}`));
      rows.replaceChildren(...plan.names.map(row));
    }
    turn();
    return [rows, control(plan, "Next page", turn)];
  }

  /** @type {Widget} */
  function calendar(plan) {
    const status = tag("p");
    const day = (/** @type {unknown} */ _, /** @type {number} */ index) =>
      control(plan, String(index + 1), () => status.replaceChildren(`Nothing on day ${index + 1}.`));
    return [tag("menu", {}, ...Array.from({ length: 31 }, day)), status];
  }

  /** @type {Widget} */
  function idle(plan) {
    return plan.names.map((name) => control(plan, `${name} all`, () => {}));
  }

  /** @type {Record<WidgetKind, Widget>} */
  const WIDGETS = {
    list,
    form: single,
    wizard,
    dialog,
    tabs,
    folds,
    menu,
    login,
    toolbar,
    search,
    pager,
    calendar,
    idle,
  };

  /** @param {WidgetPlan} plan */
  function draw(plan) {
    return tag("section", {}, tag("h2", {}, plan.noun), ...WIDGETS[plan.kind](plan));
  }

  generator.draw = draw;
})();
