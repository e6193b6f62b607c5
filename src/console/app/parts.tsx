import type { ComponentChildren, VNode } from "preact";
import { byteSize } from "../../protocol/overview.js";
import { type Bytes, toText } from "./bytes.js";
import { link } from "./hooks.js";

const SHOWN_BYTES = 65_536;

export function Card({
  title,
  aside,
  children,
}: {
  title: ComponentChildren;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Failure({ error }: { error: Error | undefined }): VNode | null {
  return error ? (
    <p class="problem" role="alert">
      {error.message}
    </p>
  ) : null;
}

export function Value({ bytes }: { bytes: Bytes }): VNode {
  if (bytes === "") return <p class="quiet">Empty</p>;
  const cutShort = bytes.length > SHOWN_BYTES;
  return (
    <>
      <pre>{toText(bytes.slice(0, SHOWN_BYTES), cutShort)}</pre>
      {cutShort && (
        <p class="quiet">
          The first {byteSize(SHOWN_BYTES)} of {byteSize(bytes.length)}.
        </p>
      )}
    </>
  );
}

export function KeyLink({ bytes }: { bytes: Bytes }): VNode {
  return (
    <a class="code" href={link("keys", { prefix: bytes.slice(0, bytes.lastIndexOf("/") + 1), key: bytes })}>
      {toText(bytes)}
    </a>
  );
}

/** The gateway takes a lease's ID in decimal, and etcdctl shows it in hex. */
export function LeaseLink({ id }: { id: string }): VNode {
  const hex = BigInt.asUintN(64, BigInt(id)).toString(16).padStart(16, "0");
  return (
    <a class="code" href={link("leases", { id: hex })}>
      {hex}
    </a>
  );
}

export function Search({ label, value, to }: { label: string; value: string; to: (text: string) => string }): VNode {
  const submit = (event: Event): void => {
    event.preventDefault();
    location.hash = to(String(new FormData(event.target as HTMLFormElement).get("text")));
  };
  return (
    <form class="search" onSubmit={submit}>
      <input
        key={value}
        name="text"
        class="code"
        aria-label={label}
        placeholder={label}
        defaultValue={value}
        spellcheck={false}
        autocomplete="off"
      />
      <button type="submit">Go</button>
    </form>
  );
}
