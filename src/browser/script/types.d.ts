// The scripts in this folder run inside the page, in every browser, joined into one function. They
// find elements and judge them; input comes from outside. Each call is whole in itself, since the
// page may have been replaced since the last.

type Target = {
  css?: string;
  xpath?: string;
  role?: { role: string; name: string | null };
  label?: string;
  text?: string;
  placeholder?: string;
  testId?: string;
  nthFrame?: number;
  submitter?: Target;
  field?: { form: Target; key: string; value: string };
};

type Claim = {
  is: string;
  target: Target;
  visible: boolean;
  checked: boolean;
  text: string;
  count: number;
  name: string;
  value: string;
  url: string;
  status: number;
};

/** `done` has the result; `wait` says what is not so yet; `fail` what never will be. */
type Answer = { done?: unknown; wait?: string; fail?: string };

/** What outlasts a call. The driver reads `picked`, and writes `withRole`. */
type Memory = { leaving?: boolean; verdict?: () => boolean; picked?: Element; withRole?: Element[] };

/** The name of a value's type, and its content. */
type Packed = [kind: string, content: any];

type Database = {
  name: string;
  version: number;
  tables: {
    name: string;
    options: IDBObjectStoreParameters;
    indexes: (IDBIndexParameters & { name: string; keyPath: string | string[] })[];
    /** Each is a packed key and value, as JSON. */
    records: string[];
  }[];
};

/** `items` has the names and values of `localStorage`, and then those of `sessionStorage`. */
type Saved = { items: (string | null)[][][]; databases: Database[] };

declare const call: {
  op: string;
  target: Target;
  intent: string;
  value: string;
  values: string[];
  claim: Claim;
  not: boolean;
  masks: string[];
  storage: Saved | null;
  /** A point in the frame that `target` names. */
  at?: number[];
  patience?: number;
  /** The page seemed to be leaving, but no new one is coming. */
  stays: boolean;
  /** An empty page is only a stop on the way to the real one. */
  leavesBlank?: boolean;
  /** The driver cannot insert text without pressing keys. */
  inserts?: boolean;
  /** The driver never answers from a frame whose own scripts may not run. */
  needsScripts?: boolean;
  /** The browser cannot be told to stop animated images. */
  freezesImages?: boolean;
  /** The last status that the driver saw. An error page of the browser's own does not know it. */
  status?: number;
};
