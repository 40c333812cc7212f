// What the two page scripts and the Rust driver say to each other.

/** Put in front of the hooks by the driver. */
declare const SETTINGS: {
  seed: number;
  startTime: number | null;
  virtual: boolean;
  /** Whether the screen is a phone's or a tablet's. */
  touch: boolean;
  /** Where WebSockets may send to, and whether their handshakes get headers. Null if anywhere. */
  sockets: { host: string; origins: string[]; readOnly: boolean; needsHeaders: boolean } | null;
  /** Null if content is not read. `grids` asks for the colours of canvases too. */
  content: { grids: boolean } | null;
};

/** A task's part inside the page. It runs in the page's own world, in the top document. */
interface PageTask {
  /** Selects the parts of the page that belong to the harness and are not observed. */
  ignore: string;
  /** Begins an episode on a freshly loaded page. */
  start(seed: number): void;
  /** Begins another on the same page. False if that differs from a fresh one, and must be loaded again. */
  restart(seed: number): boolean;
  /** Plain data from which the task computes its reward. */
  read(): unknown;
}

/** What keeps the page from being settled. */
interface Status {
  /** Work that only real time can finish. */
  busy: string | null;
  /** Whether a message was posted since the last status. */
  hadEvent: boolean;
  /** Whether a request or a navigation was begun since then. */
  hasRequested: boolean;
  /** Milliseconds until the next timer that this step should run. */
  next: number | null;
  /** Whether the clock is virtual. */
  virtual: boolean;
  /** Whether the page has observers that are only told of changes when a frame is drawn. */
  observes: boolean;
  /** Whether one of them has begun to watch something since the last status. */
  awaitsFrame: boolean;
}

/** What a reading needs that only the page's own world knows. */
interface StepEnd {
  /** Pairs of an index into `allElements` and that element's `REACTS` bits. */
  reactions: number[];
  task: { ignore: string; probe: unknown } | null;
  content: typeof SETTINGS.content;
  touch: boolean;
}

interface StepStart {
  step: number;
  /** The time that passes in this step even if nothing asks for it. */
  least: number;
  /** Whether it may write to any origin, as a login's steps may. */
  mayWrite: boolean;
}

interface SettleRequest extends StepStart {
  /** The last event of input that may still be on its way. */
  after: string | null;
  hoverRules: Record<string, Reveal[]> | null;
  /** A call to make before all else, with its argument. */
  first: [string, unknown] | null;
  networkIdle: boolean;
  isFrameStuck: boolean;
  thenRead: boolean;
  announcesRead: boolean;
  acted: boolean;
}

/** A style rule that shows one element while the pointer is on another. */
type Reveal = { hovered: string; revealed: string; sibling: boolean };

/** What the agent can ask of the hooks. */
interface Hooks {
  beginStep(request: StepStart): void;
  hasTimers(): boolean;
  status(): Status;
  /** Moves the clock to the next timer and runs it. True if an earlier step had set it going. */
  runTimer(): boolean;
  /** Runs a timer that the input has set going, if one is due so soon. Gives how far the clock moved. */
  runTimerWithin(milliseconds: number): number | null;
  advanceClock(milliseconds: number): void;
  isClockVirtual(): boolean;
  endStep(): StepEnd;
  /** Whether anything listens for the keys of the element in focus. */
  hasKeyListeners(): boolean;
  /** Whether that element has listeners of its own both for keys and for pasting. */
  isFocusGuarded(): boolean;
  useRealClock(): void;
  /** Only the driver can ask this, from the page's own world. */
  adoptRoot(root: ShadowRoot): void;
  /** Begins an episode of the task, unless the page must be loaded again first. */
  startTask(request: { seed: number; fresh: boolean }): boolean;
}

type Point = { x: number; y: number };
type Box = { left: number; top: number; right: number; bottom: number };
type Aim = Point | { obstacle: string };

/** `Control` of src/page. */
interface Control {
  handle: number;
  role: string;
  name: string;
  context: string;
  value?: string;
  rect: number[];
  path: string;
  href?: string;
  form?: number;
  overlay?: number;
  flags: number;
  aliases?: string[];
  stressed?: string[];
  field?: Record<string, string | number | boolean | undefined>;
  options?: { text: string; selected: boolean; disabled: boolean; blank: boolean }[];
}

/** A rendered element, with what it inherits from the elements around it. */
interface Seen {
  element: Element;
  tag: string;
  /** Whether it has one of the rarer attributes that the walk reads. */
  marked: boolean;
  parent: Seen | null;
  /** The range of the walk's text pieces that lies inside it. */
  start: number;
  end: number;
  /** How many controls lie inside it, and how many of them are fields. */
  controls: number;
  fields: number;
  /** Its role, if it is a control. */
  role: string | null;
  /** Whether its tag or ARIA role makes it a control, and not just its listeners or cursor. */
  declared: boolean;
  /** The nearest control around it. */
  owner: Seen | null;
  reacts: number;
  cursor: string;
  transparent: boolean;
  inert: boolean;
  navigation: boolean;
  fixed: boolean;
  absolute: boolean;
  /** The positioned element, lying on top of the page, that holds it. */
  layer: Seen | null;
  /** Where its content shows now, and where scrolling could bring content from. */
  clip: Clip;
  /** The same for absolutely positioned content, which escapes unpositioned ancestors. */
  absoluteClip: Clip;
  scrolls: boolean;
  style: CSSStyleDeclaration;
  /** Its index among the nodes of its parent. */
  index: number;
  /** Whether it is an error or status message. */
  message: boolean;
  /** The rest is set as content is read. The control that it was kept as. */
  control: Control | null;
  /** How many of its children hold content. */
  branches: number;
  /** The index of the nearest content node at or around it. */
  node: number | null | undefined;
  /** See `Node` of src/page. */
  spot: number;
  place: number;
  /** Its index in its table, if it is a row, and how many it has had, if it is a table. */
  row: number | undefined;
  rows: number;
}

/** An element, or a run of text from `first` to `last` with its range among the walk's pieces. */
type Part = { seen: Seen; first: Text | null; last: Text | null; index: number; start: number; end: number };

/** `SentNode` of src/driver/chromium/operations/content.rs. */
type ContentNode = [
  kind: string,
  parent: number | null,
  text: string,
  handle: number | null,
  rect: number[] | null,
  inView: boolean,
  spot: number,
  place: number,
  index: number,
  cell: { row: number; column: number; header: boolean } | null,
  looks: number | null,
  picture: string,
];

/** `SentLooks` of the same file. */
type Looks = [
  color: string,
  background: string,
  fontSize: number,
  bold: boolean,
  italic: boolean,
  lines: string,
  bordered: boolean,
  shape: string | null,
];

type Clip = { shown: Box; reachable: Box };

/** What one pass over the document found. */
interface Walk {
  pieces: string[];
  parts: import("./agent/parts.js").Parts | null;
  controls: Seen[];
  layers: Seen[];
  frames: { seen: Seen; at: number }[];
  /** Canvases and SVG roots, but for the icons of buttons and links. */
  drawings: Seen[];
  errors: Seen[];
  notices: Seen[];
  loading: boolean;
  warnings: string[];
}

type Lookups = ReturnType<typeof import("./agent/lookups.js").lookupsFor>;
