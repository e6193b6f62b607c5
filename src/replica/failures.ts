import type { Origin } from "../log/contract.js";

/** Why a request got no answer. A client may try again, here or on another node. */
export class Unavailable extends Error {
  constructor(readonly why: "timeout" | "no-leader" | "overloaded" | "outcome-unknown" | "sealed" | "stopped") {
    super(why);
  }
}

/** The log cannot continue from this node's view. */
export class ViewTrimmed extends Error {
  constructor() {
    super("the log was trimmed past this node's view");
  }
}

export class ViewFarBehind extends Error {
  constructor() {
    super("this node has missed so much of the log that a checkpoint is quicker");
  }
}

export class HistoryLost extends Error {
  constructor(readonly origin: Origin) {
    super("the backend has lost history that this node had seen");
  }
}

/** The cluster serves nothing until its seal is lifted. */
export class Sealed extends Error {}

export class Disagreement extends Error {
  constructor() {
    super("this node's digest differs from the other members'");
  }
}

/** The node stops in good order, because it was asked to or because an operator removed its member. */
export class Departure extends Error {}
