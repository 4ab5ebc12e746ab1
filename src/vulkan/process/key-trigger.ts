// A key press in any window, the program's included, as a trigger. The program keeps its standard input.

import { system } from "./platform.ts";

export interface KeyTrigger {
  /** Whether the key has gone down since the last call. */
  wasPressed(): boolean;
  close(): void;
}

// Shorter than the briefest tap.
const POLL_MS = 15;

/** `name` is an X key name such as `F12`, `Pause` or `c`, in any case. Only X11 has a `display`. */
export async function watchKey(name: string, display = process.env.DISPLAY): Promise<KeyTrigger> {
  const key = await system.openKey(name, display);
  let [wasDown, pressed] = [false, false];
  const timer = setInterval(async () => {
    const isDown = await key.isDown();
    pressed ||= isDown && !wasDown;
    wasDown = isDown;
  }, POLL_MS);
  return {
    wasPressed() {
      const answer = pressed;
      pressed = false;
      return answer;
    },
    close() {
      clearInterval(timer);
      key.close();
    },
  };
}
