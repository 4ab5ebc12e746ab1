// The state of a key, from the X server, whichever window has the focus.

import { createRequire } from "node:module";
import { errorMessage, InputError } from "../../../model/errors.ts";
import type { Key } from "../system.ts";

type Callback<Value> = (error: Error | undefined, value: Value) => void;

/** The little of the `x11` package that is used here. */
interface X11 {
  keySyms: Record<string, { code: number }>;
  createClient(options: { display: string; shm: false }, done: Callback<Display>): Display["client"];
}

interface Display {
  min_keycode: number;
  max_keycode: number;
  client: {
    GetKeyboardMapping(first: number, count: number, done: Callback<number[][]>): void;
    QueryKeymap(done: Callback<Uint8Array>): void;
    on(event: "error" | "end", listener: () => void): void;
    terminate(): void;
  };
}

function called<Value>(request: (done: Callback<Value>) => void): Promise<Value> {
  return new Promise((resolve, reject) =>
    request((error, value) => (error ? reject(error) : resolve(value))),
  );
}

export async function openKey(name: string, displayName: string | undefined): Promise<Key> {
  const x11: X11 = createRequire(import.meta.url)("x11");
  const symbol = Object.entries(x11.keySyms).findLast(
    ([known]) => known.toLowerCase() === `xk_${name.toLowerCase()}`,
  )?.[1];
  if (!symbol) throw new InputError(`--key ${name}: no such key. Give an X key name such as F12 or Pause.`);
  const remedy = "Use --trigger FILE instead, and bind a shortcut to `touch FILE`.";
  if (!displayName) throw new InputError(`--key needs an X11 display, and DISPLAY is not set. ${remedy}`);
  const display = await called<Display>((done) =>
    x11.createClient({ display: displayName, shm: false }, done),
  ).catch((error) => {
    throw new InputError(`--key cannot open the display ${displayName}: ${errorMessage(error)}. ${remedy}`);
  });

  const { client, min_keycode: first, max_keycode: last } = display;
  const mapping = await called<number[][]>((done) =>
    client.GetKeyboardMapping(first, last - first + 1, done),
  );
  const codes = mapping.flatMap((symbols, index) => (symbols.includes(symbol.code) ? [first + index] : []));
  if (codes.length === 0) {
    client.terminate();
    throw new InputError(`--key ${name}: this keyboard has no such key. Choose another.`);
  }

  let isConnected = true;
  for (const event of ["error", "end"] as const)
    client.on(event, () => {
      isConnected = false;
    });
  return {
    isDown: () =>
      isConnected &&
      new Promise((resolve) =>
        client.QueryKeymap((_error, keys) =>
          resolve(codes.some((code) => keys?.[code >> 3] & (1 << (code & 7)))),
        ),
      ),
    close: () => client.terminate(),
  };
}
