// Calls the node that served the page. The console uses no call that writes.
const ROOT = new URL("../../../../", import.meta.url);
const SESSION = "raftless-session";
const UNAUTHENTICATED = 16;
const PERMISSION_DENIED = 7;

interface Session {
  readonly user: string;
  readonly token: string;
}

interface Refusal {
  readonly code: number;
  readonly message: string;
}

export class GatewayError extends Error {
  readonly needsLogin: boolean;
  readonly denied: boolean;

  constructor({ code, message }: Refusal) {
    super(message.replace(/^(etcdserver|raftless): /, ""));
    this.needsLogin = code === UNAUTHENTICATED || /user name is empty|revision of auth store is old/.test(message);
    this.denied = code === PERMISSION_DENIED;
  }
}

/** It lasts as long as the tab. The password is never kept. */
export function session(): Session | undefined {
  return JSON.parse(sessionStorage.getItem(SESSION) ?? "null") ?? undefined;
}

export async function logIn(user: string, password: string): Promise<void> {
  logOut();
  const { token } = await call<{ token: string }>("auth/authenticate", { name: user, password });
  sessionStorage.setItem(SESSION, JSON.stringify({ user, token }));
}

export function logOut(): void {
  sessionStorage.removeItem(SESSION);
}

export async function call<Reply>(path: string, request: object, signal?: AbortSignal): Promise<Reply> {
  return (await post(path, request, signal)).json();
}

/** The messages of a streamed reply, in the groups in which they arrive. */
export async function* stream<Reply>(path: string, request: object, signal: AbortSignal): AsyncGenerator<Reply[]> {
  const { body } = await post(path, request, signal);
  const reader = (body as NonNullable<typeof body>).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    yield lines.map((line) => {
      const { result, error } = JSON.parse(line);
      if (error) throw new GatewayError(error);
      return result;
    });
  }
}

export async function metricsText(signal: AbortSignal): Promise<string> {
  const response = await fetch(new URL("metrics", ROOT), { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

async function post(path: string, request: object, signal?: AbortSignal): Promise<Response> {
  const token = session()?.token;
  const headers = token ? { authorization: token } : undefined;
  const response = await fetch(new URL(`v3/${path}`, ROOT), {
    method: "POST",
    headers,
    body: JSON.stringify(request),
    signal,
  });
  if (response.ok) return response;
  if (!response.headers.get("content-type")?.includes("json")) throw new Error(await response.text());
  const refusal = await response.json();
  throw new GatewayError(refusal.code ? refusal : refusal.error);
}
