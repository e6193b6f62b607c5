// No message here quotes the file: any part of a malformed one may be the secret.
import type { TsigKey } from "../zone.js";

const HASHES = ["sha1", "sha224", "sha256", "sha384", "sha512"];
/** A quoted string is kept whole, since base64 can hold `//`. */
const STRING_OR_COMMENT = /("[^"]*")|\/\*[\s\S]*?\*\/|(?<=^|[\s;{])(?:#|\/\/).*/g;

/** Reads the `key` statement that BIND's tsig-keygen writes, or the one line that `nsupdate -y` takes. */
export function parseKeyFile(text: string): TsigKey {
  const source = text.replace(STRING_OR_COMMENT, "$1").trim();
  if ((source.match(/\bkey\s[^{]{1,300}\{/g)?.length ?? 0) > 1) throw new Error("the file holds more than one key");
  const field = (name: string): string | undefined =>
    new RegExp(`(?:^|[\\s;{])${name}\\s+(?:"([^"]*)"|([^\\s;{]+))`).exec(source)?.slice(1).join("");
  const [algorithm, name, secret] = source.includes("{")
    ? ["algorithm", "key", "secret"].map(field)
    : source.split(":");
  const base64 = secret?.replace(/\s/g, "") ?? "";
  if (!algorithm || !name || !/^[\w.-]+$/.test(name) || !/^[A-Za-z\d+/]+={0,2}$/.test(base64)) {
    throw new Error('expected key "NAME" { algorithm hmac-sha256; secret "BASE64"; }; or hmac-sha256:NAME:BASE64');
  }
  const hash = HASHES.find((each) => algorithm.toLowerCase() === `hmac-${each}`);
  if (!hash) throw new Error(`the algorithm must be one of ${HASHES.map((each) => `hmac-${each}`).join(", ")}`);
  return { name: name.toLowerCase(), hash, secret: Buffer.from(base64, "base64") };
}
