import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { logIn } from "./gateway.js";
import { Card, Failure } from "./parts.js";

export function Login({ onDone }: { onDone: () => void }): VNode {
  const [error, setError] = useState<Error | undefined>(undefined);
  const submit = (event: Event): void => {
    event.preventDefault();
    const fields = new FormData(event.target as HTMLFormElement);
    logIn(String(fields.get("user")), String(fields.get("password"))).then(onDone, setError);
  };
  return (
    <form class="login" onSubmit={submit}>
      <Card title="Log in">
        <label>
          User <input name="user" autocomplete="username" required />
        </label>
        <label>
          Password <input name="password" type="password" autocomplete="current-password" />
        </label>
        <Failure error={error} />
        <button type="submit">Log in</button>
      </Card>
    </form>
  );
}
