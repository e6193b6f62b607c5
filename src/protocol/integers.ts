// protobufjs reads every 64-bit integer as a `Long` object. We want a number for revisions and counts, and a
// bigint for IDs. `int64` and `uint64` are the same on the wire, so we use the first for numbers and the
// second for IDs, and give the reader and writer one method for each.
import protobuf from "protobufjs";

const WORD = 2 ** 32;

/** Call before the type is first used. */
export function adaptIntegers(type: protobuf.Type): void {
  for (const field of type.fieldsArray) {
    if (!field.type.endsWith("int64")) continue;
    const isId = field.options?.jstype === "JS_STRING";
    field.type = isId ? "uint64" : "int64";
    if (!field.repeated) type.ctor.prototype[field.name] = isId ? 0n : 0;
  }
}

/** As etcdctl shows the ID of a cluster, a member or a lease. */
export function idInHex(id: bigint): string {
  return BigInt.asUintN(64, id).toString(16);
}

const halves = new Int32Array(2);
const whole = new BigInt64Array(halves.buffer);

export class Reader extends protobuf.BufferReader {
  /** Rounds beyond 2^53, where a value only ever means "more than any revision or count". */
  override int64(): never {
    const { low, high } = super.int64();
    return (high * WORD + (low >>> 0)) as never;
  }

  /** IDs are signed, whatever their declared type, because SQLite's integers are. */
  override uint64(): never {
    const { low, high } = super.int64();
    halves[0] = low;
    halves[1] = high;
    return whole[0] as never;
  }
}

export class Writer extends protobuf.BufferWriter {
  constructor(expectedBytes = 0) {
    super();
    if (expectedBytes > this.buf.length) this.buf = Buffer.allocUnsafe(expectedBytes);
  }

  /** What was written, without a copy. */
  get written(): Buffer {
    return protobuf.Writer.prototype.finish.call(this, true) as Buffer;
  }

  /** A lone surrogate, which JSON can carry, would be written but then refused by every reader. */
  override string(text: string): this {
    return super.string(text.toWellFormed()) as this;
  }

  override int64(value: number): this {
    return (value >>> 0 === value ? this.uint32(value) : super.int64(Math.min(value, 2 ** 63 - 1024))) as this;
  }

  override uint64(id: unknown): this {
    whole[0] = id as bigint;
    return super.uint64({ low: halves[0] as number, high: halves[1] as number, unsigned: true }) as this;
  }
}
