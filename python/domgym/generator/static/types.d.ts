// The plan as planning.py makes it, and the answers of the API.

interface Field {
  name: string;
  label: string;
  type: string;
  options: string[];
  limit: number;
  listed: boolean;
}

type Wording = "noun" | "singular" | "path" | "fault" | "locked" | "layout" | "form" | "confirm" | "paging";
type Feature =
  | "detail"
  | "live"
  | "search"
  | "filter"
  | "sorts"
  | "counts"
  | "totals"
  | "toggle"
  | "copies"
  | "ages"
  | "markdown";

interface Resource extends Record<Wording, string>, Record<Feature, boolean> {
  fields: Field[];
  dates: "" | "medium" | "long";
}

interface Plan {
  name: string;
  hash_routes: boolean;
  currency: string;
  words: Record<string, string>;
  resources: Resource[];
  /** The actions that this user has controls for, by noun. */
  offered: Record<string, string[]>;
}

type Row = Record<string, string> & { id: number; pinned: boolean; author: { name: string } };

interface Listing {
  rows: Row[];
  count: number;
  total: number;
  page: number;
  pages: number;
  search: string;
}

type Child = Node | string | false | undefined;

/** What the views of a single-page app can ask for. */
interface Controller {
  href(path: string): string;
  query(): URLSearchParams;
  refine(resource: Resource, changes: Record<string, string>, cause?: string): void;
  write(resource: Resource, action: string, source: HTMLElement, row?: Row, values?: object): void;
  preview(resource: Resource, text: string): Promise<string>;
}
