// Writes a bbolt file in one pass, leaves first. Memory holds one unfinished node for each level of a tree.
import { fdatasyncSync } from "node:fs";
import { writeAt } from "../files.js";
import {
  BUCKET_BYTES,
  ELEMENT_BYTES,
  HEADER_BYTES,
  IS_BUCKET,
  MAX_KEY_BYTES,
  META_PAGES,
  PageKind,
  writeHeader,
  writeMeta,
  writeUint64,
} from "./format.js";

const PAGE_BYTES = 4096;
/** With leaves of one page, values of a few kilobytes would leave half of the file empty. */
const LEAF_BYTES = 4 * PAGE_BYTES;
/** Left to the kernel, gigabytes would go to the disk at once, and a node's log would wait behind them. */
const FLUSH_EVERY_PAGES = 256;
/** bbolt panics when it rebalances a branch that has only one child. */
const FEWEST_CHILDREN = 2;

export type Entry = readonly [key: Buffer, value: Buffer];

/** In a branch, the value is the number of a page. */
type Item = readonly [key: Buffer, value: Buffer | number];

interface Level {
  items: Item[];
  bytes: number;
}

/** Each bucket's entries must come in the order of their keys. Returns the length of the file. */
export function writeBolt(fd: number, buckets: Readonly<Record<string, Iterable<Entry>>>): number {
  const file = new Pages(fd);
  const roots = Object.keys(buckets)
    .sort()
    .map((name): Entry => {
      const bucket = Buffer.alloc(BUCKET_BYTES);
      writeUint64(bucket, 0, writeTree(file, buckets[name] as Iterable<Entry>, 0));
      return [Buffer.from(name), bucket];
    });
  return file.finish(writeTree(file, roots, IS_BUCKET));
}

/** Returns the root page. */
function writeTree(file: Pages, entries: Iterable<Entry>, leafFlags: number): number {
  const levels: Level[] = [{ items: [], bytes: 0 }];
  const write = (depth: number, items: Item[]): number =>
    file.append(depth === 0 ? PageKind.leaf : PageKind.branch, items, leafFlags);
  const promote = (depth: number, items: Item[]): void => add(depth + 1, [(items[0] as Item)[0], write(depth, items)]);
  const add = (depth: number, item: Item): void => {
    levels[depth] ??= { items: [], bytes: 0 };
    const level = levels[depth];
    level.items.push(item);
    level.bytes += sizeOf([item]);
    // Some items stay behind, so that the last node of the level has enough.
    const [limit, fewest] = depth === 0 ? [LEAF_BYTES, 1] : [PAGE_BYTES, FEWEST_CHILDREN];
    if (HEADER_BYTES + level.bytes <= limit || level.items.length < 2 * fewest) return;
    promote(depth, level.items.splice(0, level.items.length - fewest));
    level.bytes = sizeOf(level.items);
  };

  for (const entry of entries) {
    if (entry[0].length > MAX_KEY_BYTES) throw new Error(`etcd cannot store a name of over ${MAX_KEY_BYTES} bytes`);
    add(0, entry);
  }
  for (let depth = 0; ; depth++) {
    const { items } = levels[depth] as Level;
    if (depth === levels.length - 1) return write(depth, items);
    promote(depth, items);
  }
}

function sizeOf(items: readonly Item[]): number {
  let bytes = 0;
  for (const [key, value] of items)
    bytes += ELEMENT_BYTES + key.length + (typeof value === "number" ? 0 : value.length);
  return bytes;
}

class Pages {
  #count = META_PAGES;
  #flushed = 0;

  constructor(private readonly fd: number) {}

  /** Returns the node's first page. */
  append(kind: number, items: readonly Item[], leafFlags = 0): number {
    const page = this.#count;
    const pages = Math.ceil((HEADER_BYTES + sizeOf(items)) / PAGE_BYTES);
    const node = Buffer.alloc(pages * PAGE_BYTES);
    writeHeader(node, { page, kind, elements: items.length, overflow: pages - 1 });
    let at = HEADER_BYTES;
    let free = at + items.length * ELEMENT_BYTES;
    for (const [key, value] of items) {
      const place = typeof value === "number" ? at : at + 4;
      node.writeUInt32LE(free - at, place);
      node.writeUInt32LE(key.length, place + 4);
      free += key.copy(node, free);
      if (typeof value === "number") {
        writeUint64(node, at + 8, value);
      } else {
        node.writeUInt32LE(leafFlags, at);
        node.writeUInt32LE(value.length, at + 12);
        free += value.copy(node, free);
      }
      at += ELEMENT_BYTES;
    }
    writeAt(this.fd, page * PAGE_BYTES, node);
    this.#count += pages;
    if (this.#count - this.#flushed >= FLUSH_EVERY_PAGES) {
      fdatasyncSync(this.fd);
      this.#flushed = this.#count;
    }
    return page;
  }

  finish(rootPage: number): number {
    const freelistPage = this.append(PageKind.freelist, []);
    for (let page = 0; page < META_PAGES; page++) {
      const meta = Buffer.alloc(PAGE_BYTES);
      writeHeader(meta, { page, kind: PageKind.meta, elements: 0, overflow: 0 });
      writeMeta(meta, { pageBytes: PAGE_BYTES, rootPage, freelistPage, pages: this.#count, transaction: page });
      writeAt(this.fd, page * PAGE_BYTES, meta);
    }
    return this.#count * PAGE_BYTES;
  }
}
