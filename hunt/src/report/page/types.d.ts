// What `html.rs` puts into the page. `report.schema.json` says what the report's keys mean.

interface Data {
  report: RunReport;
  seed: string;
  verdict: string;
  inconclusive: [reason: string, hint: string | null] | null;
  kinds: Record<string, string>;
  extras: Record<string, Extra>;
  screenshots: { files: string[]; positions: Record<string, number> };
  log: { texts: string[]; rows: Row[] };
}

interface Extra {
  status: string;
  issue: string;
  test: { file: string; source: string | null } | null;
}

/** An action and a reason are positions in `log.texts`. */
type Row = [
  step: number,
  episode: number,
  action: number,
  outcome: string,
  decider: string,
  percent: number,
  reason: number,
  state: number,
  findings: string[],
];

interface RunReport {
  version: string;
  url: string;
  policy: string;
  workers: number;
  started: string;
  ended: string;
  error: string | null;
  duration: { exploring: number; confirming: number };
  steps: number;
  episodes: number;
  functions: number;
  coverage?: { unmeasured: string | null; server: LineCount; browser: LineCount; files: CoveredFile[] };
  changed?: LineCount & { since: string; files: FileLines[]; unmeasured: string[] };
  states: number;
  routes: number;
  controls: { seen: number; used: number };
  writes: Record<string, number>;
  decisions: Record<string, number>;
  outcomes: Record<string, number>;
  diversity: { action_entropy: number; state_entropy: number; action_trigrams: number };
  warnings: string[];
  findings: Finding[];
  suspicions: Finding[];
  ignored: Record<string, number>;
  rechecked: { id: string; kind: string; message: string; result: string }[];
  evidence: Evidence[];
  timeline: Moment[];
  graph: { states: State[]; edges: Edge[] };
  unreached: Unreached[];
  settings: object;
}

interface LineCount {
  ran: number;
  total: number;
}

interface FileLines {
  path: string;
  ran: string;
  missed: string;
}

interface CoveredFile extends FileLines {
  side: string;
}

interface Finding {
  id: string;
  kind: string;
  message: string;
  comparison?: { expected: string; actual: string };
  exception?: { type: string; file: string; line: number };
  url: string;
  place: string;
  stack: string[];
  count: number;
  rate: { shown: number; tries: number } | null;
  first_seen: { step: number; seconds: number };
  state: number | null;
  known: boolean;
  confirmed: boolean;
  replay: string;
  start_url: string;
  steps: { description: string }[];
  shortcut: { description: string }[] | null;
  shrinking: { server: string; explored_steps: number; minimal: boolean; kept_writes: number[] };
  evidence: string[];
}

interface Evidence {
  id: string;
  source: string;
  time: string;
  content: string | null;
  picture: string | null;
}

interface Moment {
  step: number;
  seconds: number;
  functions: number;
  lines: number;
  states: number;
  routes: number;
  writes: number;
  findings: number;
}

interface State {
  id: number;
  url: string;
  title: string;
  labels: string[];
  start: boolean;
  first_step: number;
  visits: number;
  untried: number;
}

interface Edge {
  from: number;
  to: number;
  description: string;
  count: number;
}

interface Unreached {
  state: number;
  description: string;
  why: string;
}

type Child = Node | string | false | null | undefined | Child[];
