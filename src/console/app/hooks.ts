import { useEffect, useState } from "preact/hooks";

export interface Loaded<T> {
  readonly value?: T | undefined;
  readonly error?: Error | undefined;
}

/** Runs `follow` until `inputs` change, and shows whatever it last gave to `show`. A failure keeps that in view. */
export function useFollowed<T>(
  follow: (show: (value: T) => void, signal: AbortSignal) => Promise<void>,
  inputs: unknown[],
): Loaded<T> {
  const [state, setState] = useState<Loaded<T>>({});
  useEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    setState({});
    follow((value) => signal.aborted || setState({ value }), signal).catch(
      (error: Error) => signal.aborted || setState(({ value }) => ({ value, error })),
    );
    return () => ended.abort();
  }, inputs);
  return state;
}

export function useLoaded<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Loaded<T> {
  return useFollowed(async (show, signal) => show(await load(signal)), inputs);
}

/** Loads again and again, through failures too, but not while the tab is hidden. */
export function usePolled<T>(load: (signal: AbortSignal) => Promise<T>, everyMs: number, inputs: unknown[]): Loaded<T> {
  const polled = useFollowed<Loaded<T>>(async (show, signal) => {
    for (let value: T | undefined; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, everyMs))) {
      if (document.hidden && value !== undefined) continue;
      try {
        value = await load(signal);
        show({ value });
      } catch (error) {
        show({ value, error: error as Error });
      }
    }
  }, inputs);
  return polled.value ?? {};
}

/** The page and its parameters are in the URL's fragment, which no server sees. */
export function useRoute(): { page: string; parameters: URLSearchParams } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [page = "", query] = hash.slice(1).split("?");
  return { page, parameters: new URLSearchParams(query) };
}

export function link(page: string, parameters: Record<string, string> = {}): string {
  const query = String(new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)));
  return `#${page}${query && `?${query}`}`;
}
