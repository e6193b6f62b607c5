/** Keys and values, as strings with one character for each byte. They compare as their bytes do. */
export type Bytes = string;

/** What could hide or reorder the text around it. */
const INVISIBLE = /[^\P{C}\n\t]|[\u2028\u2029]/gu;

export function fromText(text: string): Bytes {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

/** UTF-8 as it reads, and anything else with escapes. `cutShort` lets it end inside a character. */
export function toText(bytes: Bytes, cutShort = false): string {
  const hex = (character: string): string => (character.codePointAt(0) as number).toString(16).padStart(2, "0");
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })
      .decode(
        Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)),
        { stream: cutShort },
      )
      .replace(INVISIBLE, (character) => (character < "\x80" ? `\\x${hex(character)}` : `\\u{${hex(character)}}`));
  } catch {
    return bytes.replace(/[^ -~\n\t]/g, (byte) => `\\x${hex(byte)}`);
  }
}

/** The `range_end` of all keys that start with `prefix`. A zero byte stands for no end. */
export function endOf(prefix: Bytes): Bytes {
  let length = prefix.length;
  while (prefix[length - 1] === "\xff") length--;
  return length === 0 ? "\0" : prefix.slice(0, length - 1) + String.fromCharCode(prefix.charCodeAt(length - 1) + 1);
}
