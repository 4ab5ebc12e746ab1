// Where code came from, by a module's debug information: OpLine and OpName, or the extended instructions that
// glslang, Slang and DXC write. The text of a source is never read.

import type { SourceLocation } from "../model/pipelines.ts";
import { decodeString, type Id, type Instruction } from "./binary.ts";
import type { EntryPoint } from "./entry-point.ts";
import { DebugInfo, Op } from "./grammar.ts";
import type { Module } from "./module.ts";

/** An extended instruction has its own operands from here on. */
const FIRST = 4;
const MAX_SCOPE_DEPTH = 64;
const DXC_WRAPPER = "__dxc_setup";

function isDebug(module: Module, instruction: Instruction, kind: number): boolean {
  return instruction.operands[3] === kind && module.extendedSet(instruction).includes(".DebugInfo.");
}

function stringOf(module: Module, id: Id): string {
  return decodeString(module.definition(id).operands, 1).text;
}

function fileOfSource(module: Module, source: Id): string {
  return stringOf(module, module.definition(source).operands[FIRST]);
}

/** glslang appends the types of a function's parameters to its name, and DXC puts `src.` before an entry point's. */
function plainName(name: string): string | undefined {
  return name.replace(/\(.*/s, "").replace(/^src\./, "") || undefined;
}

function functionOfScope(module: Module, scope: Id): string | undefined {
  let definition = module.definition(scope);
  for (let depth = 0; depth < MAX_SCOPE_DEPTH && isDebug(module, definition, DebugInfo.LexicalBlock); depth++)
    definition = module.definition(definition.operands[FIRST + 3]);
  return isDebug(module, definition, DebugInfo.Function)
    ? plainName(stringOf(module, definition.operands[FIRST]))
    : undefined;
}

/** Each of the entry point's instructions that are asked for, in their order. */
export function locate(module: Module, entry: EntryPoint, wanted: Instruction[]): SourceLocation[] {
  const names = new Map(
    module.sections.debug.filter(({ op }) => op === Op.Name).map((name) => [name.operands[0], name]),
  );
  const firsts = new Map([...module.functions.values()].map(({ id, body }) => [body[0], id]));
  const locations = new Map<Instruction, SourceLocation>(wanted.map((instruction) => [instruction, {}]));
  let current: { name?: Instruction; scope?: Id; line?: Instruction } = {};
  for (const instruction of entry.instructions) {
    const { op, operands } = instruction;
    const begun = op === Op.Label ? firsts.get(instruction) : undefined;
    if (begun !== undefined) current = { name: names.get(begun) };
    else if (op === Op.Line || isDebug(module, instruction, DebugInfo.Line)) current.line = instruction;
    else if (isDebug(module, instruction, DebugInfo.Scope)) current.scope = operands[FIRST];
    if (!locations.has(instruction)) continue;
    const { name, scope, line } = current;
    const inScope = scope === undefined ? undefined : functionOfScope(module, scope);
    const functionName = inScope ?? (name && plainName(decodeString(name.operands, 1).text));
    locations.set(instruction, {
      ...(functionName && { function: functionName }),
      ...(line && readLine(module, line)),
    });
  }
  return [...locations.values()];
}

function readLine(module: Module, { op, operands }: Instruction): SourceLocation {
  return op === Op.Line
    ? { file: stringOf(module, operands[0]), line: operands[1] }
    : { file: fileOfSource(module, operands[FIRST]), line: module.constant(operands[FIRST + 1]) };
}

/** DXC's entry point is a wrapper, which it gives the file and line of the function that the source declares. */
function unwrap(module: Module, wrapper: Instruction): Instruction {
  const isWrapper = ({ operands }: Instruction): boolean => stringOf(module, operands[FIRST]) === DXC_WRAPPER;
  const placeOf = ({ operands }: Instruction): string => operands.slice(FIRST + 2, FIRST + 5).join();
  if (!isWrapper(wrapper)) return wrapper;
  const declared = module.sections.globals.find(
    (it) => isDebug(module, it, DebugInfo.Function) && placeOf(it) === placeOf(wrapper) && !isWrapper(it),
  );
  return declared ?? wrapper;
}

/** The entry point's own file, of the many that a module may list, and where known its line. */
export function locateEntry(module: Module, { main }: EntryPoint): SourceLocation | undefined {
  const definition = main.body.find((instruction) =>
    isDebug(module, instruction, DebugInfo.FunctionDefinition),
  );
  if (definition) {
    const described = unwrap(module, module.definition(definition.operands[FIRST]));
    const [name, , source, line] = described.operands.slice(FIRST);
    return {
      function: plainName(stringOf(module, name)),
      file: fileOfSource(module, source),
      line: module.constant(line),
    };
  }
  const start = module.code.findIndex(({ op, operands }) => op === Op.Function && operands[1] === main.id);
  const before = module.code[start - 1] ?? module.sections.globals.at(-1);
  const line = [before, ...main.body].find((instruction) => instruction?.op === Op.Line);
  const first = line && readLine(module, line);
  const named =
    module.sections.debug.find(({ op, operands }) => op === Op.Source && operands.length > 2)?.operands[2] ??
    module.sections.globals.find((instruction) => isDebug(module, instruction, DebugInfo.Source))?.operands[
      FIRST
    ];
  const file = named === undefined ? first?.file : stringOf(module, named);
  if (!file) return undefined;
  return file === first?.file ? first : { file };
}

/** The names of a structure's members; empty where the module has none. */
export function memberNames(module: Module, type: Id, limit: number): string[] {
  const names: string[] = [];
  for (const { op, operands } of module.sections.debug) {
    if (op === Op.MemberName && operands[0] === type && operands[1] < limit)
      names[operands[1]] = decodeString(operands, 2).text;
  }
  return Array.from(names, (name) => name ?? "");
}
