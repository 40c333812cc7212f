// What the widgets are built from.

(() => {
  const OPTIONS = ["Low", "Usual", "High"];

  /** @type {Parts["tag"]} */
  function tag(name, properties = {}, ...children) {
    const element = Object.assign(document.createElement(name), properties);
    element.append(...children);
    return element;
  }

  /** @type {Parts["control"]} */
  function control({ make }, name, act) {
    const element =
      make === "button"
        ? tag("button", { type: "button" }, name)
        : make === "link"
          ? tag("a", { href: "#", className: "plain" }, name)
          : tag("span", { className: "plain" }, name);
    element.addEventListener("click", (event) => {
      event.preventDefault();
      act();
    });
    return element;
  }

  /** @param {FieldPlan} field */
  function input({ kind, required }) {
    const properties = { required: required === "marked" };
    if (kind === "textarea") return tag("textarea", properties);
    if (kind !== "select")
      return tag("input", { ...properties, type: kind, ...(kind === "number" && { min: 1 }) });
    return tag("select", properties, new Option("Choose", ""), ...OPTIONS.map((text) => new Option(text)));
  }

  /** @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} field */
  function valueIn(field) {
    return "checked" in field && field.type === "checkbox"
      ? field.checked
        ? "yes"
        : ""
      : field.value.trim();
  }

  /** @type {Parts["form"]} */
  function form(fields, commit, accept) {
    const inputs = fields.map(input);
    const errors = fields.map(() => tag("span", { className: "error" }));
    const rows = fields.map(({ label }, index) =>
      tag("div", {}, tag("label", {}, `${label} `, inputs[index]), errors[index]),
    );
    const element = tag("form", {}, ...rows, tag("button", {}, commit));
    element.addEventListener("submit", (event) => {
      event.preventDefault();
      const values = inputs.map(valueIn);
      fields.forEach(({ label, required }, index) => {
        errors[index].textContent = required !== "no" && !values[index] ? `${label} is required` : "";
      });
      if (errors.some((error) => error.textContent)) return;
      element.reset();
      accept(values);
    });
    return element;
  }

  /** @type {Parts["modal"]} */
  function modal(fill) {
    const dialog = document.body.appendChild(tag("dialog"));
    dialog.append(...fill(() => dialog.remove()));
    dialog.addEventListener("close", () => dialog.remove());
    dialog.showModal();
  }

  /** @type {Parts["reach"]} */
  function reach({ fault }, spot) {
    if (fault?.spot !== spot) return;
    const error = new Error(`The ${fault.name} is broken`);
    // After the widget has done its work, so that a fault hides nothing that lies behind it.
    if (fault.kind === "rejection") Promise.reject(error);
    else
      queueMicrotask(() => {
        throw error;
      });
  }

  generator.parts = { tag, control, form, modal, reach };
})();
