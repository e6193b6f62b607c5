// Whether clients' traffic is secret, and whether strangers can write.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { isIP } from "node:net";
import { connect } from "node:tls";
import { broken, type Finding, ok, warning } from "../log/catalog.js";
import { isLoopback } from "../log/loopback.js";
import type { Overview } from "../protocol/generated/messages.js";
import { loadTlsFiles } from "../server/net/credentials.js";
import type { ServerOptions, TlsOptions } from "../server/options.js";
import { isOpenToOthers } from "./directory.js";

const DAY_MS = 86_400_000;
const RENEW_WITHIN_DAYS = 14;
const HANDSHAKE_MS = 5000;
const USE_TLS = "use https URLs, with --cert-file and --key-file";

/** Of the node whose flags were given. */
export function examineListeners(server: ServerOptions, authEnabled: boolean): Finding[] {
  const exposed = [...server.listenClientUrls, ...server.listenClientHttpUrls].filter(isExposed);
  const plain = exposed.filter((url) => url.startsWith("http:"));
  const unguarded = authEnabled ? [] : server.tls?.trustedCaFile ? plain : exposed;
  return [
    plain.length > 0
      ? broken("tls", `${plain.join(", ")} carries keys and passwords in the clear`, USE_TLS)
      : ok("tls", "every listener has TLS, or serves only this machine"),
    unguarded.length > 0
      ? broken(
          "access",
          `whoever can reach ${unguarded.join(", ")} can change every key`,
          "give --trusted-ca-file on an https URL, or run etcdctl auth enable",
        )
      : ok("access", "a client on another machine needs a certificate or a password"),
    ...(server.tls ? examineFiles(server.tls, server.advertiseClientUrls) : []),
  ];
}

/** Of every member, by what it advertises and the certificate that it shows there. */
export async function examineMembers({ members }: Overview): Promise<Finding[]> {
  const urls = [...new Set(members.flatMap((member) => member.client_urls))];
  const examine = async (url: string): Promise<Finding[]> => {
    if (!url.startsWith("https:"))
      return isExposed(url) ? [broken("tls", `a member advertises ${url}, without TLS`, USE_TLS)] : [];
    return certificateAt(url).then(
      (certificate) => examineCertificate(certificate, `the certificate at ${url}`, [url]),
      (error) => [
        warning("certificate", `no handshake with ${url}: ${error.message}`, "run doctor on that member too"),
      ],
    );
  };
  return (await Promise.all(urls.map(examine))).flat();
}

function examineFiles(tls: TlsOptions, advertised: readonly string[]): Finding[] {
  try {
    const findings = examineCertificate(
      new X509Certificate(loadTlsFiles(tls).cert as string),
      tls.certFile,
      advertised,
    );
    const openKey = broken("private-key", `other users can read ${tls.keyFile}`, `chmod o= ${tls.keyFile}`);
    return isOpenToOthers(tls.keyFile) ? [...findings, openKey] : findings;
  } catch (error) {
    return [broken("certificate", (error as Error).message, "correct the TLS flags or their files")];
  }
}

function examineCertificate(certificate: X509Certificate, what: string, urls: readonly string[]): Finding[] {
  const check = "certificate";
  const renew = "replace the files; a node takes up new ones without a restart";
  const daysLeft = (Date.parse(certificate.validTo) - Date.now()) / DAY_MS;
  const covers = (host: string): unknown =>
    isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: "never" });
  const findings = urls
    .filter((url) => url.startsWith("https:") && !covers(hostOf(url)))
    .map((url) =>
      broken(
        check,
        `${what} does not cover ${hostOf(url)}, which is advertised`,
        "add that name to it, or change --advertise-client-urls",
      ),
    );
  if (daysLeft < 0) findings.push(broken(check, `${what} expired on ${certificate.validTo}`, renew));
  else if (Date.parse(certificate.validFrom) > Date.now())
    findings.push(broken(check, `${what} is not valid yet`, "check the clocks"));
  else if (daysLeft < RENEW_WITHIN_DAYS)
    findings.push(warning(check, `${what} expires on ${certificate.validTo}`, renew));
  return findings.length > 0 ? findings : [ok(check, `${what} is valid for ${Math.floor(daysLeft)} more days`)];
}

/** Nothing is sent, so whoever signed it does not matter here. */
async function certificateAt(url: string): Promise<X509Certificate> {
  const host = hostOf(url);
  const socket = connect({
    host,
    port: Number(new URL(url).port || 443),
    rejectUnauthorized: false,
    ...(isIP(host) ? {} : { servername: host }),
  });
  try {
    await once(socket, "secureConnect", { signal: AbortSignal.timeout(HANDSHAKE_MS) });
    return socket.getPeerX509Certificate() as X509Certificate;
  } finally {
    socket.on("error", () => {}).destroy();
  }
}

function isExposed(url: string): boolean {
  return url.startsWith("http") && !isLoopback(hostOf(url));
}

function hostOf(url: string): string {
  return new URL(url.replace("//:", "//0.0.0.0:")).hostname.replace(/^\[|\]$/g, "");
}
