// The little of DNS's wire format (RFC 1035) that queries and updates need. Libraries lack updates and signing.
import { type RecordSet, shortestIpv6 } from "../zone.js";

export const Type = { A: 1, CNAME: 5, SOA: 6, TXT: 16, AAAA: 28, SRV: 33, TSIG: 250 } as const;
export const Class = { IN: 1, NONE: 254, ANY: 255 } as const;
export const Opcode = { QUERY: 0, UPDATE: 5 } as const;

export const HEADER_BYTES = 12;
export const ADDITIONAL_COUNT_AT = 10;
const POINTER = 0xc0;
const MAX_LABEL_BYTES = 63;

export interface Question {
  readonly name: string;
  readonly type: number;
}

/** A record of a message that was read. Names in its data may point elsewhere, so that is given by its place. */
export interface ReadRecord extends Question {
  readonly ttlSeconds: number;
  readonly at: number;
  readonly dataAt: number;
  readonly end: number;
}

export interface Response {
  readonly bytes: Buffer;
  readonly code: number;
  readonly authoritative: boolean;
  readonly answers: readonly ReadRecord[];
  readonly last: ReadRecord | undefined;
}

export function uint(value: number, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntBE(value, 0, bytes);
  return buffer;
}

export function withLength(bytes: Buffer, lengthBytes: number): Buffer {
  return Buffer.concat([uint(bytes.length, lengthBytes), bytes]);
}

export function encodeName(name: string): Buffer {
  const labels = [...name.split(".").filter(Boolean), ""].map((label) => Buffer.from(label));
  if (labels.some(({ length }) => length > MAX_LABEL_BYTES)) throw new Error(`${name} has a label that is too long`);
  return Buffer.concat(labels.map((label) => withLength(label, 1)));
}

export function encodeRecord(
  { name, type }: Question,
  recordClass: number,
  ttlSeconds = 0,
  data: Buffer = Buffer.of(),
): Buffer {
  return Buffer.concat([
    encodeName(name),
    uint(type, 2),
    uint(recordClass, 2),
    uint(ttlSeconds, 4),
    withLength(data, 2),
  ]);
}

/** In an update, the question names the zone, and the two sections are prerequisites and changes. */
export function encodeMessage(
  id: number,
  opcode: number,
  question: Question,
  first: Buffer[] = [],
  second: Buffer[] = [],
): Buffer {
  const header = [id, opcode << 11, 1, first.length, second.length, 0].map((field) => uint(field, 2));
  return Buffer.concat([
    ...header,
    encodeName(question.name),
    uint(question.type, 2),
    uint(Class.IN, 2),
    ...first,
    ...second,
  ]);
}

export function encodeValue(type: RecordSet["type"], value: string): Buffer {
  if (type === "TXT") return withLength(Buffer.from(value), 1);
  if (type === "A") return Buffer.from(value.split(".").map(Number));
  if (type === "SRV") {
    const fields = value.split(" ");
    return Buffer.concat([...fields.slice(0, 3).map((field) => uint(Number(field), 2)), encodeName(fields[3] ?? "")]);
  }
  const [head = [], tail = []] = value.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill("0"), ...tail];
  return Buffer.concat(groups.map((group) => uint(Number.parseInt(group, 16), 2)));
}

export function decodeValue(type: RecordSet["type"], bytes: Buffer, { dataAt, end }: ReadRecord): string {
  const data = bytes.subarray(dataAt, end);
  if (type === "TXT") return data.toString("utf8", 1);
  if (type === "A") return data.join(".");
  if (type === "AAAA") return shortestIpv6(data.toString("hex").replace(/(.{4})(?!$)/g, "$1:"));
  return `${[0, 2, 4].map((at) => data.readUInt16BE(at)).join(" ")} ${decodeName(bytes, dataAt + 6).name}.`;
}

/** Throws on a message that is cut short. */
export function decodeResponse(bytes: Buffer): Response {
  const [flags = 0, questions = 0, answers = 0, authorities = 0, additions = 0] = [2, 4, 6, 8, 10].map((at) =>
    bytes.readUInt16BE(at),
  );
  let at = HEADER_BYTES;
  for (let left = questions; left > 0; left--) at = decodeName(bytes, at).end + 4;
  const records = Array.from({ length: answers + authorities + additions }, (): ReadRecord => {
    const { name, end: fieldsAt } = decodeName(bytes, at);
    const dataAt = fieldsAt + 10;
    const end = dataAt + bytes.readUInt16BE(fieldsAt + 8);
    const record = {
      name,
      type: bytes.readUInt16BE(fieldsAt),
      ttlSeconds: bytes.readUInt32BE(fieldsAt + 4),
      at,
      dataAt,
      end,
    };
    at = end;
    return record;
  });
  return {
    bytes,
    code: flags & 15,
    authoritative: (flags & 0x400) !== 0,
    answers: records.slice(0, answers),
    last: records.at(-1),
  };
}

export function decodeName(bytes: Buffer, start: number): { name: string; end: number } {
  const labels: string[] = [];
  let end: number | undefined;
  // Each pointer must lead further back than the last, so none can make a loop.
  for (let at = start, lowest = start; ; ) {
    const length = bytes.readUInt8(at);
    if (length === 0) return { name: labels.join(".").toLowerCase(), end: end ?? at + 1 };
    if (length < POINTER) {
      labels.push(bytes.toString("latin1", at + 1, at + 1 + length));
      at += 1 + length;
    } else {
      end ??= at + 2;
      at = bytes.readUInt16BE(at) & 0x3fff;
      if (at >= lowest) throw new Error("the DNS server sent a name that loops");
      lowest = at;
    }
  }
}
