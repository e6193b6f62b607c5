import protobuf from "protobufjs";
import type { Messages } from "./generated/messages.js";
import { fullNames, schema } from "./generated/schema.js";
import { adaptIntegers, Reader, Writer } from "./integers.js";

/** A message to encode: any field, at any depth, may be left out. */
export type Init<T> = T extends Uint8Array
  ? Uint8Array
  : T extends (infer Item)[]
    ? readonly Init<Item>[]
    : T extends object
      ? { [Field in keyof T]?: Init<T[Field]> }
      : T;

export interface Codec<T> {
  encode(message: Init<T>): Buffer;
  write(message: Init<T>, writer: Writer): Writer;
  /** Throws on malformed input. Byte fields of the result share memory with `bytes`. */
  decode(bytes: Uint8Array): T;
}

export const NO_BYTES: Buffer = Buffer.alloc(0);

// etcd allows 128 txns inside one another by default, and each takes two levels.
protobuf.Reader.recursionLimit = protobuf.util.recursionLimit = 300;

const root = protobuf.Root.fromJSON(schema).resolveAll();
const types = Object.entries(fullNames).map(([name, fullName]) => [name, root.lookupType(fullName)] as const);
for (const [, type] of types) {
  adaptIntegers(type);
  for (const field of type.fieldsArray) {
    if (field.type === "bytes" && !field.repeated) type.ctor.prototype[field.name] = NO_BYTES;
  }
}

function codecFor(type: protobuf.Type): Codec<unknown> {
  return {
    encode: (message) => (type.encode(message as object, new Writer()) as Writer).written,
    write: (message, writer) => type.encode(message as object, writer) as Writer,
    decode: (bytes) => type.decode(new Reader(asBuffer(bytes))),
  };
}

/** One codec for each message in proto/, by name. */
export const codecs = Object.fromEntries(types.map(([name, type]) => [name, codecFor(type)])) as {
  readonly [Name in keyof Messages]: Codec<Messages[Name]>;
};

/** A message as a plain object that has every field. A decoded one leaves out those with their default value. */
export function withDefaults<Name extends keyof Messages>(name: Name, message: Messages[Name]): object {
  return root.lookupType(fullNames[name]).toObject(message as never, { defaults: true, longs: Number });
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
