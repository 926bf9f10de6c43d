// The API's documents (docs/api.md) and the page's own shapes, for the JSDoc comments in static/js.

type State =
  | "pending"
  | "waiting"
  | "running"
  | "retrying"
  | "success"
  | "failed"
  | "blocked"
  | "skipped"
  | "cancelled"
  | "rolled_back"; // Only of a table.
type RunState = "running" | "success" | "failed" | "cancelled" | "stopped" | "interrupted";
type Verdict = "on_track" | "at_risk" | "late" | "complete" | "incomplete";
type Liveness = "alive" | "dead" | null;

interface RunSummary {
  dag: string;
  run: string;
  date: string;
  state: RunState;
  verdict: Verdict;
  engine: Liveness;
  timezone: string;
  paused: boolean;
  late: boolean;
  at_risk: boolean;
  started_ms: number;
  finished_ms: number | null;
  deadline_ms: number | null;
  forecast_ms: number | null;
  source_rows: number;
  transferred_bytes: number;
  task_counts: Record<State, number>;
  table_counts: Record<State, number>;
}

interface Run extends RunSummary {
  home: string;
  next_start_ms: number | null;
  file_error: string | null;
  undelivered_alerts: number;
  resume: string | null;
  tasks: Task[];
  tables: Table[];
  failures: Failure[];
  actions: Action[];
}

interface Task {
  id: string;
  table: string | null;
  step: string | null;
  state: State;
  attempts: number;
  error: string | null;
  reason: string | null;
  started_ms: number | null;
  finished_ms: number | null;
  not_before_ms: number | null;
  forecast_start_ms: number | null;
  forecast_finish_ms: number | null;
  owner: string | null;
  runbook: string | null;
  after: string[];
  progress?: { rows: number; bytes: number; total_bytes: number; waits_for_lock: boolean };
}

interface TaskDetail extends Task {
  history: (Attempt & { executor: string; error: string | null })[];
}

interface Attempt {
  number: number;
  started_ms: number;
  finished_ms: number | null;
  outcome: string | null;
}

interface Table {
  name: string;
  state: State;
  step: string | null;
  mode: string;
  stages_only_changes: boolean;
  group: string | null;
  deadline_ms: number | null;
  load_id: string | null;
  source_rows: number | null;
  rejected_rows: number | null;
  staged_rows: number | null;
  inserted: number | null;
  updated: number | null;
  deleted: number | null;
  target_rows: number | null;
  transferred_bytes: number | null;
  usual_rows: number | null;
  visible_run: string | null;
  rolled_back: boolean;
  warnings: string[];
  accepted: { check: string; reason: string; by: string }[];
}

interface Outcome {
  state: State;
  source_rows: number | null;
  duration_ms: number | null;
}

interface TableDetail extends Table {
  nights: (Outcome & { run: string })[];
}

interface Failure {
  error: string | null;
  owner: string | null;
  runbook: string | null;
  tasks: string[];
  retry: string;
}

interface Action {
  verb: string;
  targets: string[];
  who: string;
  reason: string | null;
  asked_ms: number;
}

interface Timeline {
  attempts: (Attempt & { task: string })[];
  windows: { link: string; bytes_per_second: number; from_ms: number; to_ms: number }[];
}

interface RunPage {
  runs: (RunSummary & { tables: (Outcome & { name: string })[] })[];
  next: string | null;
}

interface Dag {
  name: string;
  file: string;
  timezone: string;
  schedule: string | null;
  served: boolean;
  paused: boolean;
  next_start_ms: number | null;
  latest: RunSummary | null;
  recent: { run: string; state: RunState }[];
}

interface Overview {
  service: Liveness;
  dags: Dag[];
  broken_files: { file: string; dag: string | null; error: string }[];
}

interface LogWindow {
  size: number;
  from: number;
  to: number;
  text: string;
}

/** What the address names. `dag` is empty on the overview. */
interface Route {
  dag: string;
  run: string;
  view: string;
  name: string;
  parameters: URLSearchParams;
}

/** Fetches what a view needs beside its run, and gives the function that draws it. */
type View = (route: Route, run: Run) => Promise<() => Child>;

type Attributes = Record<string, string | number | boolean | null | undefined | EventListener>;

interface Tag {
  name: string;
  attributes: Attributes;
  children: (Tag | string)[];
}

type Child = Tag | string | number | false | null | undefined | Child[];
