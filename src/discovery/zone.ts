// What a DNS service must provide. Names are in lower case and absolute, without the final dot.

export const RECORD_TYPES = ["A", "AAAA", "SRV", "TXT"] as const;

export interface RecordKey {
  readonly name: string;
  readonly type: (typeof RECORD_TYPES)[number];
}

export interface RecordSet extends RecordKey {
  readonly ttlSeconds: number;
  /** As in a zone file, but a text has no quotes. IPv6 addresses are in their shortest form. */
  readonly values: readonly string[];
}

/** Puts `after` in the place of `before`. At least one is given. */
export interface Change {
  readonly before?: RecordSet | undefined;
  readonly after?: RecordSet | undefined;
}

export interface Zone {
  readonly name: string;
  /** Those of the sets that exist, from the server that takes the changes. All lie at or under `domain`. */
  read(domain: string, keys: readonly RecordKey[]): Promise<RecordSet[]>;
  /**
   * Makes all of the changes or none. Gives false if `guard.before` is not what the zone holds, or if a set
   * without a `before` exists.
   */
  change(domain: string, guard: Change, changes: readonly Change[]): Promise<boolean>;
  close(): void;
}

export type ZoneAddress =
  | { readonly kind: "route53"; readonly zone: string; readonly endpoint: string | undefined }
  | {
      readonly kind: "rfc2136";
      readonly zone: string;
      readonly host: string;
      readonly port: number;
      /** Called for each request, so that the key can change under a running node. */
      readonly key: () => TsigKey;
    };

export interface TsigKey {
  readonly name: string;
  /** As Node names it: `sha256`, for one. */
  readonly hash: string;
  readonly secret: Buffer;
}

/** The sets that must not exist yet. */
export function createdBy(changes: readonly Change[]): RecordSet[] {
  return changes.flatMap(({ before, after }) => (after && !before ? [after] : []));
}

export function keyOf({ name, type }: RecordKey): string {
  return `${type} ${name}`;
}

export function shortestIpv6(address: string): string {
  return new URL(`http://[${address}]`).hostname.slice(1, -1);
}

export function isLabel(text: string): boolean {
  return /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/.test(text);
}
