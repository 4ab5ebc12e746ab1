// The binary form of SPIR-V: a header of five words, then instructions that each begin with their length.

import { sumOf } from "../model/collections.ts";
import { InputError } from "../model/errors.ts";
import { Op } from "./grammar.ts";

export type Id = number;

export interface Instruction {
  op: number;
  /** Every word after the first, so the result type and result id too. */
  operands: number[];
}

export interface Header {
  version: number;
  generator: number;
  /** Every id is below this. */
  bound: number;
}

const MAGIC = 0x07230203;
const HEADER_WORDS = 5;
const MAX_INSTRUCTION_WORDS = 0xffff;

export function malformed(cause: string): InputError {
  return new InputError(`The shader is not valid SPIR-V: ${cause}. Check it with spirv-val.`);
}

export function decode(code: Uint8Array): { header: Header; instructions: Instruction[] } {
  if (code.length % 4 !== 0 || code.length < HEADER_WORDS * 4) {
    throw malformed(`its ${code.length} bytes are not a header and whole words`);
  }
  const view = new DataView(code.buffer, code.byteOffset, code.length);
  const word = (index: number): number => view.getUint32(index * 4, true);
  if (word(0) !== MAGIC) throw malformed("it does not begin with the magic number");

  const wordCount = code.length / 4;
  const instructions: Instruction[] = [];
  for (let start = HEADER_WORDS; start < wordCount; ) {
    const length = word(start) >>> 16;
    if (length === 0) throw malformed(`the instruction at byte ${start * 4} has no length`);
    if (start + length > wordCount) throw malformed(`the instruction at byte ${start * 4} runs past the end`);
    // The first `push` would make room for 17.
    const operands = new Array<number>(length - 1);
    for (let index = 1; index < length; index++) operands[index - 1] = word(start + index);
    instructions.push({ op: word(start) & 0xffff, operands });
    start += length;
  }
  return { header: { version: word(1), generator: word(2), bound: word(3) }, instructions };
}

export function encode(header: Header, instructions: readonly Instruction[]): Uint8Array {
  const words = new Uint32Array(HEADER_WORDS + sumOf(instructions, ({ operands }) => operands.length + 1));
  words.set([MAGIC, header.version, header.generator, header.bound]);
  let at = HEADER_WORDS;
  for (const { op, operands } of instructions) {
    const length = operands.length + 1;
    if (length > MAX_INSTRUCTION_WORDS)
      throw new InputError("The shader has no room for more global variables.");
    words[at++] = (length << 16) | op;
    for (const operand of operands) words[at++] = operand;
  }
  return new Uint8Array(words.buffer);
}

/** Where the value of a constant lies in a binary, in words. The binary must define it. */
export function constantPosition(code: Uint8Array, id: Id): number {
  const words = new Uint32Array(code.buffer, code.byteOffset, code.length / 4);
  let at = HEADER_WORDS;
  while ((words[at] & 0xffff) !== Op.Constant || words[at + 2] !== id) at += words[at] >>> 16;
  return at + 3;
}

/** Reads the string that starts at operand `start`. `end` is the operand after it. */
export function decodeString(operands: readonly number[], start: number): { text: string; end: number } {
  const bytes = new Uint8Array(Uint32Array.from(operands.slice(start)).buffer);
  const length = bytes.indexOf(0);
  if (length < 0) throw malformed("a string has no end");
  return { text: new TextDecoder().decode(bytes.subarray(0, length)), end: start + (length >> 2) + 1 };
}

export function encodeString(text: string): number[] {
  const bytes = new TextEncoder().encode(text);
  const words = new Uint32Array((bytes.length >> 2) + 1);
  new Uint8Array(words.buffer).set(bytes);
  return [...words];
}
