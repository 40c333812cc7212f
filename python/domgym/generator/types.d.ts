/** A bug at a named spot of a widget. */
interface Fault {
  name: string;
  kind: "exception" | "rejection";
  where: string;
  spot: string;
}

type FieldKind = "text" | "email" | "number" | "date" | "select" | "checkbox" | "textarea";

interface FieldPlan {
  label: string;
  kind: FieldKind;
  /** `marked` says so in its markup, and `silently` only once it is left empty. */
  required: "marked" | "silently" | "no";
}

type WidgetKind =
  | "list"
  | "form"
  | "wizard"
  | "dialog"
  | "tabs"
  | "menu"
  | "folds"
  | "login"
  | "toolbar"
  | "search"
  | "pager"
  | "calendar"
  | "idle";

interface WidgetPlan {
  kind: WidgetKind;
  noun: string;
  /** How its buttons are made. */
  make: "button" | "link" | "span";
  /** The name of the button that finishes it. */
  commit: string;
  /** The names of its tabs, entries or tools. */
  names: string[];
  fields: FieldPlan[];
  /** What lies behind its tabs, its dialog or its login. */
  inner: WidgetPlan[];
  fault?: Fault;
}

interface AppPlan {
  title: string;
  hasSideBar: boolean;
  hasBanner: boolean;
  pages: { name: string; widgets: WidgetPlan[] }[];
  /** Pages of text alone, linked from the footer. */
  asides: string[];
  faults: Fault[];
}

type Child = Node | string;
type Widget = (plan: WidgetPlan) => Child[];

interface Parts {
  tag<Name extends keyof HTMLElementTagNameMap>(
    name: Name,
    properties?: object,
    ...children: Child[]
  ): HTMLElementTagNameMap[Name];
  control(plan: WidgetPlan, name: string, act: () => void): HTMLElement;
  form(fields: FieldPlan[], commit: string, accept: (values: string[]) => void): HTMLFormElement;
  modal(fill: (close: () => void) => Child[]): void;
  reach(plan: WidgetPlan, spot: string): void;
}

/** What the scripts hand to one another. */
declare var generator: {
  plan: (number: number) => AppPlan;
  parts: Parts;
  draw: (plan: WidgetPlan) => HTMLElement;
};
