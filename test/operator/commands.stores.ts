import { describe, test } from "node:test";
import { CHOSEN, startEmulator } from "../stores/emulators.js";
import { listsAndDeletes } from "./commands.js";

describe("clusters and doctor", { concurrency: true }, () => {
  for (const name of CHOSEN) {
    test(`on ${name}`, async (t) => {
      const emulator = await startEmulator(name);
      t.after(() => emulator.stop());
      const url = `${(await emulator.connect()).url}&heartbeat=2`;
      // That nothing is left behind is shown on a store in memory, in conditional.test.ts.
      await listsAndDeletes(t, url);
    });
  }
});
