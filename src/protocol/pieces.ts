// Encoded messages can be joined end to end, which merges them. So replies are put together from bytes that
// are already encoded, without copying them.
import { Reader, Writer } from "./integers.js";

/** An encoded message, in pieces. Pieces may be shared and must not be modified. */
export type Pieces = readonly Uint8Array[];

/** A tag and a length, and the room that a writer wants before it writes either. */
const MAX_PREFIX_BYTES = 16;

export function sizeOf(pieces: Pieces): number {
  let size = 0;
  for (const piece of pieces) size += piece.length;
  return size;
}

/** The first byte of a field that holds a message, for field numbers under 16. */
export function messageTag(field: number): number {
  return (field << 3) | 2;
}

/** Writes what goes before `size` bytes to make them the given field of a message. */
function beginField(field: number, size: number, room: number): Writer {
  return new Writer(room).uint32(messageTag(field)).uint32(size) as Writer;
}

/** `pieces` as the given field of an enclosing message. */
export function asField(field: number, pieces: Pieces): Pieces {
  return [beginField(field, sizeOf(pieces), 0).written, ...pieces];
}

/** What one encoded field holds, for field numbers under 16. */
export function fieldBody(field: Buffer): Buffer {
  const reader = new Reader(field);
  reader.pos = 1;
  return reader.bytes() as Buffer;
}

/** `asField` in one new buffer. */
export function joinAsField(field: number, pieces: Pieces): Buffer {
  const size = sizeOf(pieces);
  const writer = beginField(field, size, MAX_PREFIX_BYTES + size);
  for (const piece of pieces) writer.raw(piece);
  return writer.written;
}
