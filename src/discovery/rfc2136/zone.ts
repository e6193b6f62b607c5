// Dynamic updates (RFC 2136), over TCP. Queries are signed too, so that they see the view which updates change.
import { randomInt } from "node:crypto";
import { connect } from "node:net";
import { type Change, createdBy, type RecordKey, type RecordSet, type Zone, type ZoneAddress } from "../zone.js";
import {
  Class,
  decodeResponse,
  decodeValue,
  encodeMessage,
  encodeRecord,
  encodeValue,
  Opcode,
  type Question,
  type Response,
  Type,
  withLength,
} from "./message.js";
import { sign, verify } from "./tsig.js";

const TIMEOUT_MS = 5000;
const Code = { NOERROR: 0, NXDOMAIN: 3, YXRRSET: 7, NXRRSET: 8 } as const;

const REFUSALS: Record<number, string> = {
  1: "FORMERR",
  2: "SERVFAIL; its log has the cause",
  4: "NOTIMP; it takes no dynamic updates",
  5: "REFUSED; allow the key to query and update the zone",
  9: "NOTAUTH; it is not the zone's primary",
  10: "NOTZONE",
};

export class Rfc2136Zone implements Zone {
  readonly name: string;
  readonly #closing = new AbortController();

  constructor(private readonly address: ZoneAddress & { kind: "rfc2136" }) {
    this.name = address.zone.toLowerCase();
  }

  async read(_domain: string, keys: readonly RecordKey[]): Promise<RecordSet[]> {
    const sets: RecordSet[] = [];
    for (const key of keys) {
      const { name, type } = questionFor(key);
      const response = await this.#ask(Opcode.QUERY, { name, type }, [Code.NXDOMAIN]);
      if (!response.authoritative) throw new Error(`the DNS server is not the authority for ${name}`);
      const records = response.answers.filter((record) => record.name === name && record.type === type);
      const values = records.map((record) => decodeValue(key.type, response.bytes, record));
      if (records[0]) sets.push({ name, type: key.type, ttlSeconds: records[0].ttlSeconds, values });
    }
    return sets;
  }

  async change(_domain: string, guard: Change, changes: readonly Change[]): Promise<boolean> {
    const all = [guard, ...changes];
    // A server passes over, without a word, a record that would stand beside an alias.
    const absent = ({ name, type }: RecordSet): Buffer[] =>
      [Type[type], Type.CNAME].map((each) => encodeRecord({ name, type: each }, Class.NONE));
    const prerequisites = [...(guard.before ? recordsOf(guard.before, 0) : []), ...createdBy(all).flatMap(absent)];
    const updates = all.flatMap(({ before, after }) => [
      ...(before ? [encodeRecord(questionFor(before), Class.ANY)] : []),
      ...(after ? recordsOf(after, after.ttlSeconds) : []),
    ]);
    const zone = { name: this.name, type: Type.SOA };
    const { code } = await this.#ask(Opcode.UPDATE, zone, [Code.YXRRSET, Code.NXRRSET], prerequisites, updates);
    return code === Code.NOERROR;
  }

  close(): void {
    this.#closing.abort();
  }

  async #ask(opcode: number, question: Question, expected: number[], ...sections: Buffer[][]): Promise<Response> {
    const key = this.address.key();
    const { signed, mac } = sign(encodeMessage(randomInt(2 ** 16), opcode, question, ...sections), key);
    const response = decodeResponse(await this.#exchange(signed));
    verify(response, mac, key);
    if (response.code === Code.NOERROR || expected.includes(response.code)) return response;
    throw new Error(`the DNS server answers ${REFUSALS[response.code] ?? `with code ${response.code}`}`);
  }

  async #exchange(message: Buffer): Promise<Buffer> {
    const { host, port } = this.address;
    const { signal } = this.#closing;
    signal.throwIfAborted();
    const socket = connect({ host, port });
    const hangUp = (): void => void socket.destroy(new Error(`the DNS server at ${host}:${port} did not answer`));
    const timer = setTimeout(hangUp, TIMEOUT_MS);
    signal.addEventListener("abort", hangUp);
    try {
      socket.write(withLength(message, 2));
      let received = Buffer.of();
      for await (const chunk of socket) {
        received = Buffer.concat([received, chunk]);
        if (received.length >= 2 && received.length >= 2 + received.readUInt16BE()) return received.subarray(2);
      }
      throw new Error(`the DNS server at ${host}:${port} closed the connection`);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", hangUp);
      socket.destroy();
    }
  }
}

function questionFor({ name, type }: RecordKey): Question {
  return { name, type: Type[type] };
}

function recordsOf(set: RecordSet, ttlSeconds: number): Buffer[] {
  return set.values.map((value) => encodeRecord(questionFor(set), Class.IN, ttlSeconds, encodeValue(set.type, value)));
}
