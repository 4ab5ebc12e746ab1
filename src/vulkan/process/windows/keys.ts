import { InputError } from "../../../model/errors.ts";
import type { Key } from "../system.ts";
import { win32 } from "./api.ts";

const numbered = (prefix: string, first: number, count: number, code: number): [string, number][] =>
  Array.from({ length: count }, (_, index) => [prefix + (first + index), code + index]);

/** Virtual-key codes by X's names and by those on the keys, in lower case and without underscores. */
const KEY_CODES = new Map<string, number>([
  ...numbered("f", 1, 24, 0x70),
  ...numbered("kp", 0, 10, 0x60),
  ...Object.entries({
    ...{ backspace: 0x08, tab: 0x09, return: 0x0d, enter: 0x0d, escape: 0x1b, space: 0x20 },
    ...{ pause: 0x13, capslock: 0x14, numlock: 0x90, scrolllock: 0x91, print: 0x2c, printscreen: 0x2c },
    ...{ prior: 0x21, pageup: 0x21, next: 0x22, pagedown: 0x22, end: 0x23, home: 0x24 },
    ...{ left: 0x25, up: 0x26, right: 0x27, down: 0x28, insert: 0x2d, delete: 0x2e, menu: 0x5d },
    ...{ kpmultiply: 0x6a, kpadd: 0x6b, kpsubtract: 0x6d, kpdecimal: 0x6e, kpdivide: 0x6f },
    ...{ shiftl: 0xa0, shiftr: 0xa1, controll: 0xa2, controlr: 0xa3, altl: 0xa4, altr: 0xa5 },
  }),
]);

function keyCode(name: string): number | undefined {
  // These have their own codes in every layout.
  if (/^[a-z\d]$/i.test(name)) return name.toUpperCase().charCodeAt(0);
  if (name.length !== 1) return KEY_CODES.get(name.toLowerCase().replaceAll("_", ""));
  const scanned = win32().VkKeyScanW(name.charCodeAt(0));
  return scanned < 0 ? undefined : scanned & 0xff;
}

export async function openKey(name: string): Promise<Key> {
  const code = keyCode(name);
  if (code === undefined)
    throw new InputError(`--key ${name}: no such key. Give a name such as F12 or Pause, or a character.`);
  const { GetAsyncKeyState } = win32();
  // The lowest bit says that it was down since the last call, which catches a tap while this process was busy.
  GetAsyncKeyState(code);
  return { isDown: () => GetAsyncKeyState(code) !== 0, close() {} };
}
