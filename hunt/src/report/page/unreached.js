// The controls that the run saw and never used, by the reason for it.

import { report, stateLink } from "./data.js";
import { el, firstOf, section } from "./dom.js";
import { action, number } from "./format.js";

const REASONS = [
  ["untried", "Not yet tried", "The run ended first. Give it more steps or time."],
  ["disabled", "Always disabled", "The run never found what enables them."],
  ["covered", "Always covered", "Something lay over them whenever they were seen."],
  ["forbidden", "Off limits", "They lead out of scope, or match an avoid pattern."],
];

export function unreachedView() {
  const groups = Map.groupBy(report.unreached, (control) => control.why);
  const lists = REASONS.map(([why, title, meaning]) => {
    const controls = groups.get(why);
    if (!controls) return null;
    return el(
      "div.panel",
      el("h3", title, " ", el("span.count", number(controls.length))),
      el("p.lead", meaning),
      firstOf(el("ul.rows"), controls, 8, ({ description, state }) =>
        el("li.spread", el("span", action(description)), stateLink(state)),
      ),
    );
  });
  const lead = groups.size
    ? "What lies behind these controls was not tested."
    : report.steps
      ? "The run used every kind of control that it saw."
      : "The run took no steps.";
  return section("unreached", "Seen but never reached", lead, el("div.halves", lists));
}
