// Lanes that wait for a slow branch read the same clock as those that run it. To tell them apart, each lane keeps a
// rough count of the instructions that it has run.

import type { Instruction } from "./binary.ts";
import type { Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Op } from "./grammar.ts";

/** Smaller blocks are not worth an addition, which also runs while recording is dormant. A count starts from this. */
export const MIN_BLOCK_WORK = 8;
const IMAGE_WORK = 16;
const EXTENDED_WORK = 4;

/** What a compiler mostly makes disappear. */
const FREE = new Set<number>([
  ...[Op.Label, Op.Line, Op.NoLine, Op.Variable, Op.Phi, Op.Load, Op.Store, Op.AccessChain, Op.CopyObject],
  ...[Op.CompositeConstruct, Op.CompositeExtract, Op.VectorShuffle, Op.Bitcast, Op.FunctionCall],
  ...[Op.Branch, Op.SelectionMerge, Op.LoopMerge],
]);

interface Block {
  label: number;
  work: number;
  /** Its merge instruction if it has one, and else its terminator. */
  end: Instruction;
}

function blocksOf({ module, entry }: Editor): Block[] {
  const workOf = (instruction: Instruction): number => {
    const { op } = instruction;
    if (FREE.has(op) || module.extendedSet(instruction).startsWith("NonSemantic.")) return 0;
    if (op >= Op.ImageSampleImplicitLod && op <= Op.ImageRead) return IMAGE_WORK;
    return op === Op.ExtInst ? EXTENDED_WORK : 1;
  };
  const blocks: Block[] = [];
  for (const instruction of entry.instructions) {
    const { op, operands } = instruction;
    if (op === Op.Label) blocks.push({ label: operands[0], work: 0, end: instruction });
    const block = blocks[blocks.length - 1];
    block.work += workOf(instruction);
    const hasMerge = block.end.op === Op.SelectionMerge || block.end.op === Op.LoopMerge;
    if (!hasMerge && op !== Op.Line && op !== Op.NoLine) block.end = instruction;
  }
  return blocks;
}

/** Returns the variable that holds the count; nothing for a shader whose lanes all run the same code. */
export function countWork(editor: Editor): Value | undefined {
  if (!editor.entry.instructions.some(({ op }) => op === Op.BranchConditional || op === Op.Switch))
    return undefined;
  const blocks = blocksOf(editor);
  const positions = new Map(blocks.map(({ label }, position) => [label, position]));
  const variable = editor.privateVariable("work", editor.uint, editor.words(MIN_BLOCK_WORK));
  // Backwards, so that a loop knows whether a block inside it counts its turns.
  let nextCounted = blocks.length;
  for (let position = blocks.length - 1; position >= 0; position--) {
    const { work, end } = blocks[position];
    const isUncountedLoop = end.op === Op.LoopMerge && nextCounted >= (positions.get(end.operands[0]) ?? 0);
    if (work < MIN_BLOCK_WORK && !isUncountedLoop) continue;
    nextCounted = position;
    const code = editor.before(end);
    code.store(variable, code.uint(Op.IAdd, code.load(variable), Math.max(work, MIN_BLOCK_WORK)));
  }
  return variable;
}
