// Where a cluster lies in a store: its root in a folder of its own, and the rest in folders below that.

export const SUBFOLDERS = { entries: "entries", parts: "parts", checkpoints: "checkpoints", checks: "checks" } as const;

export function folderOf(cluster: string): string {
  return cluster.replace(/[^\w-]/gu, (character) => `!${character.codePointAt(0)?.toString(16)}!`) || "!";
}

export function clusterIn(folder: string): string {
  return folder.replace(/!([\da-f]+)!/g, (_, hex) => String.fromCodePoint(Number.parseInt(hex, 16)));
}
