export interface Command {
  /** Resolves to the exit code. An error's message is printed for the operator. */
  run(argv: string[]): Promise<number>;
}

/** A command is loaded only when it is run, so that none slows the start of another. */
export const COMMANDS: Readonly<Record<string, { readonly summary: string; load(): Promise<Command> }>> = {
  serve: { summary: "Run a node (the default)", load: () => import("./commands/serve.js") },
  status: { summary: "Show a cluster's members, size and alarms", load: () => import("./commands/status.js") },
  doctor: { summary: "Check that a set-up keeps the promises", load: () => import("./commands/doctor.js") },
  clusters: { summary: "List a backend's clusters, or delete one", load: () => import("./commands/clusters.js") },
  import: {
    summary: "Make a cluster of an etcd snapshot or kine's database",
    load: () => import("./commands/import.js"),
  },
  export: { summary: "Write a cluster to an etcd snapshot", load: () => import("./commands/export.js") },
  copy: { summary: "Move a cluster to another backend or name", load: () => import("./commands/copy.js") },
  restore: {
    summary: "Bring a cluster back to a revision or a time",
    load: () => import("./commands/restore.js"),
  },
  conformance: {
    summary: "Test any server that speaks etcd's protocol",
    load: () => import("./commands/conformance.js"),
  },
};
