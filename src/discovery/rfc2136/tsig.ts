// Signs a request, and verifies the answer to it (RFC 8945).
import { createHmac, timingSafeEqual } from "node:crypto";
import type { TsigKey } from "../zone.js";
import {
  ADDITIONAL_COUNT_AT,
  Class,
  decodeName,
  encodeName,
  encodeRecord,
  type Response,
  Type,
  uint,
  withLength,
} from "./message.js";

/** How far the two clocks may differ. */
const FUDGE_SECONDS = 300;
const TIME_BYTES = 6;
const NO_ERROR_NOR_OTHER_DATA = Buffer.alloc(4);

const REJECTIONS: Record<number, string> = {
  16: "the key's secret is wrong",
  17: "it knows no key of that name and algorithm",
  18: "its clock and this machine's differ by over five minutes",
};

export function sign(message: Buffer, key: TsigKey): { signed: Buffer; mac: Buffer } {
  const times = Buffer.concat([uint(Math.floor(Date.now() / 1000), TIME_BYTES), uint(FUDGE_SECONDS, 2)]);
  const mac = macOf(key, [message], times, NO_ERROR_NOR_OTHER_DATA);
  const id = message.subarray(0, 2);
  const data = Buffer.concat([algorithmOf(key), times, withLength(mac, 2), id, NO_ERROR_NOR_OTHER_DATA]);
  const signed = Buffer.concat([message, encodeRecord({ name: key.name, type: Type.TSIG }, Class.ANY, 0, data)]);
  signed.writeUInt16BE(1, ADDITIONAL_COUNT_AT);
  return { signed, mac };
}

/** The answer's signature covers the request's, so an old answer cannot be played again. */
export function verify({ bytes, last }: Response, requestMac: Buffer, key: TsigKey): void {
  if (last?.type !== Type.TSIG) throw new Error("the DNS server did not sign its answer");
  const timesAt = decodeName(bytes, last.dataAt).end;
  const macAt = timesAt + TIME_BYTES + 4;
  const idAt = macAt + bytes.readUInt16BE(macAt - 2);
  const error = bytes.readUInt16BE(idAt + 2);
  if (error !== 0)
    throw new Error(`the DNS server rejects the key ${key.name}: ${REJECTIONS[error] ?? `error ${error}`}`);

  const unsigned = Buffer.from(bytes.subarray(0, last.at));
  bytes.copy(unsigned, 0, idAt, idAt + 2);
  unsigned.writeUInt16BE(unsigned.readUInt16BE(ADDITIONAL_COUNT_AT) - 1, ADDITIONAL_COUNT_AT);
  const times = bytes.subarray(timesAt, macAt - 2);
  const expected = macOf(key, [withLength(requestMac, 2), unsigned], times, bytes.subarray(idAt + 2, last.end));
  const mac = bytes.subarray(macAt, idAt);
  if (mac.length !== expected.length || !timingSafeEqual(mac, expected)) {
    throw new Error("the DNS server's answer has a wrong signature");
  }
}

function macOf(key: TsigKey, covered: readonly Buffer[], times: Buffer, errorAndOtherData: Buffer): Buffer {
  const variables = [encodeName(key.name), uint(Class.ANY, 2), uint(0, 4), algorithmOf(key), times, errorAndOtherData];
  return createHmac(key.hash, key.secret)
    .update(Buffer.concat([...covered, ...variables]))
    .digest();
}

function algorithmOf({ hash }: TsigKey): Buffer {
  return encodeName(`hmac-${hash}`);
}
