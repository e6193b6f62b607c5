import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { isIP } from "node:net";
import tls from "node:tls";
import type { Logger } from "pino";
import type { TlsOptions } from "../options.js";

const TLS_1_3_SUITES = ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"];
/** What `openssl x509 -addtrust clientAuth` appends to a certificate. */
const TRUSTED_FOR_CLIENTS = Buffer.from("300c300a06082b06010505070302", "hex");

/** The server's certificate and whom it trusts, kept in step with their files. */
export class Credentials {
  readonly #options: TlsOptions;
  readonly #logger: Logger;
  #fingerprint: string;
  #context: tls.SecureContextOptions;

  constructor(options: TlsOptions, logger: Logger) {
    this.#options = options;
    this.#logger = logger;
    this.#fingerprint = fingerprint(options);
    this.#context = loadTlsFiles(options);
  }

  /**
   * The same object until the files change. Ask before each handshake: `stat` follows links, so this sees
   * Kubernetes swap a mounted secret, which a watch on the file would miss.
   */
  current(): tls.SecureContextOptions {
    const seen = fingerprint(this.#options);
    if (seen === this.#fingerprint) return this.#context;
    this.#fingerprint = seen;
    try {
      this.#context = loadTlsFiles(this.#options);
      this.#logger.info("reloaded the TLS files");
    } catch (error) {
      this.#logger.warn(
        { reason: (error as Error).message },
        "the TLS files changed but are unusable; keeping the old",
      );
    }
    return this.#context;
  }

  get requiresClientCertificate(): boolean {
    return this.#options.clientCertAuth || this.#options.trustedCaFile !== undefined;
  }

  /** Whether a client, whose chain has been verified already, has one of the allowed names. */
  allows(socket: tls.TLSSocket): boolean {
    const { allowedHostnames } = this.#options;
    if (allowedHostnames.length === 0) return true;
    const certificate = socket.getPeerX509Certificate();
    return allowedHostnames.some((name) =>
      isIP(name) ? certificate?.checkIP(name) : certificate?.checkHost(name, { subject: "never" }),
    );
  }

  commonName(socket: tls.TLSSocket): string | undefined {
    if (!this.#options.clientCertAuth) return undefined;
    // Of several Common Names, Go takes the last.
    return [socket.getPeerCertificate().subject?.CN].flat().at(-1) || undefined;
  }
}

function fingerprint({ certFile, keyFile, trustedCaFile, crlFile }: TlsOptions): string {
  const versionOf = (file: string): string => {
    try {
      const { ino, size, mtimeMs, ctimeMs } = statSync(file);
      return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
    } catch {
      return "unreadable";
    }
  };
  return [certFile, keyFile, trustedCaFile, crlFile].map((file) => file && versionOf(file)).join();
}

/** Throws, naming the file, unless they are all usable. */
export function loadTlsFiles(options: TlsOptions): tls.SecureContextOptions {
  const { certFile, keyFile, trustedCaFile, crlFile, minVersion, maxVersion } = options;
  const chain = read("certificate", certFile, certificates);
  const key = read("private key", keyFile, (bytes) => createPrivateKey(bytes));
  if (!chain[0]?.checkPrivateKey(key)) throw new Error(`the key in ${keyFile} does not belong to ${certFile}`);
  const context = {
    cert: chain.join(""),
    key: key.export({ type: "pkcs8", format: "pem" }),
    ca: trustedCaFile === undefined ? undefined : read("trusted CA", trustedCaFile, certificates).map(trustAnchor),
    crl: crlFile === undefined ? undefined : read("revocation list", crlFile, revocationLists),
    ciphers: openSslCiphers(options.cipherSuites),
    minVersion,
    maxVersion,
  };
  tls.createSecureContext(context);
  return context;
}

function read<T>(what: string, file: string, parse: (bytes: Buffer) => T): T {
  try {
    return parse(readFileSync(file));
  } catch (cause) {
    throw new Error(`cannot read the ${what} in ${file}: ${(cause as Error).message}`, { cause });
  }
}

/** A block that was cut short is included, so that parsing it fails. */
function pemBlocks(bytes: Buffer, label: string): string[] {
  return bytes.toString().match(new RegExp(`-----BEGIN ${label}-----[^-]*(-----END ${label}-----)?`, "g")) ?? [];
}

/** Node passes over what it cannot parse in a CA file, and would trust the public roots in place of an empty one. */
function certificates(bytes: Buffer): X509Certificate[] {
  const blocks = pemBlocks(bytes, "CERTIFICATE");
  if (blocks.length === 0) throw new Error("it holds no PEM certificate");
  return blocks.map((block) => new X509Certificate(block));
}

/**
 * etcd trusts every certificate in the CA file, whereas OpenSSL wants a chain that ends in a root unless one is
 * marked as trusted. `tls.Server` does not pass `allowPartialTrustChain` on.
 */
function trustAnchor(certificate: X509Certificate): string {
  return pem("TRUSTED CERTIFICATE", Buffer.concat([certificate.raw, TRUSTED_FOR_CLIENTS]));
}

function pem(label: string, der: Buffer): string {
  return `-----BEGIN ${label}-----\n${der.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}

/** etcd takes DER and Node takes PEM, so both are accepted. */
function revocationLists(bytes: Buffer): string[] {
  const crl = pemBlocks(bytes, "X509 CRL");
  if (crl.length === 0) crl.push(pem("X509 CRL", bytes));
  tls.createSecureContext({ crl });
  return crl;
}

/** As in etcd, the list limits TLS 1.2 alone. Suites that OpenSSL has dropped as broken are passed over. */
function openSslCiphers(ianaNames: readonly string[]): string | undefined {
  if (ianaNames.length === 0) return undefined;
  const chosen = ianaNames.filter((name) => !TLS_1_3_SUITES.includes(name) && !/_(3DES|RC4)_/.test(name));
  return [...chosen.map(openSslName), ...TLS_1_3_SUITES].join(":");
}

/** TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 is ECDHE-RSA-AES128-GCM-SHA256. */
function openSslName(ianaName: string): string {
  const name = ianaName
    .replace(/^TLS_(RSA_)?|WITH_|CBC_|(?<=POLY1305)_SHA256/g, "")
    .replace("AES_", "AES")
    .replaceAll("_", "-");
  if (!tls.getCiphers().includes(name.toLowerCase())) throw new Error(`unknown cipher suite ${ianaName}`);
  return name;
}
