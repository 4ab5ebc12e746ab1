import { InputError } from "../model/errors.ts";
import { decode, decodeString, type Header, type Id, type Instruction, malformed } from "./binary.ts";
import { Capability, Op, Version } from "./grammar.ts";

/** What precedes the functions, in the order that the specification demands. */
export const SECTIONS = [
  "capabilities",
  "extensions",
  "imports",
  "memoryModel",
  "entryPoints",
  "executionModes",
  "debug",
  "annotations",
  "globals",
] as const;

export type Section = (typeof SECTIONS)[number];

const SECTION_OF_OP = new Map<number, Section>([
  [Op.Capability, "capabilities"],
  [Op.Extension, "extensions"],
  [Op.ExtInstImport, "imports"],
  [Op.MemoryModel, "memoryModel"],
  [Op.SamplerImageAddressingModeNV, "memoryModel"],
  [Op.EntryPoint, "entryPoints"],
  [Op.ExecutionMode, "executionModes"],
  [Op.ExecutionModeId, "executionModes"],
  [Op.String, "debug"],
  [Op.Source, "debug"],
  [Op.SourceContinued, "debug"],
  [Op.SourceExtension, "debug"],
  [Op.Name, "debug"],
  [Op.MemberName, "debug"],
  [Op.ModuleProcessed, "debug"],
  [Op.Decorate, "annotations"],
  [Op.DecorateId, "annotations"],
  [Op.DecorateString, "annotations"],
  [Op.MemberDecorate, "annotations"],
  [Op.MemberDecorateIdEXT, "annotations"],
  [Op.MemberDecorateString, "annotations"],
  [Op.DecorationGroup, "annotations"],
  [Op.GroupDecorate, "annotations"],
  [Op.GroupMemberDecorate, "annotations"],
]);

/** The only instructions among the globals that define nothing. */
const GLOBALS_WITHOUT_RESULT = new Set<number>([Op.Line, Op.NoLine, Op.TypeForwardPointer]);

/** The specification's universal limit. */
const MAX_BOUND = 0x3fffff;

export interface ShaderFunction {
  id: Id;
  parameters: Id[];
  /** From the first label to the last terminator. */
  body: Instruction[];
}

/**
 * A parsed module, never changed. It needs no table of every opcode, so it reads extensions that it has not heard
 * of: an instruction whose first operand is a type yields a value, and any other global declares a type.
 */
export class Module {
  readonly header: Header;
  readonly sections = Object.fromEntries(SECTIONS.map((name) => [name, [] as Instruction[]])) as Record<
    Section,
    Instruction[]
  >;
  /** Everything from the first function on, with the debug instructions between functions. */
  readonly code: Instruction[] = [];
  readonly functions = new Map<Id, ShaderFunction>();
  /** By id. */
  readonly #definitions: (Instruction | undefined)[];
  readonly #owners: (ShaderFunction | undefined)[];
  readonly #types = new Set<Id>();
  readonly #decorations = new Map<string, number>();
  readonly #importNames = new Map<Id, string>();

  static from(code: Uint8Array | Module): Module {
    return code instanceof Module ? code : new Module(code);
  }

  constructor(bytes: Uint8Array) {
    const { header, instructions } = decode(bytes);
    this.header = header;
    if (header.version > Version.v1_6) {
      throw new InputError(
        `The shader is SPIR-V ${header.version >>> 16}.${(header.version >>> 8) & 0xff}; rayscope reads up to 1.6.`,
      );
    }
    if (header.bound > MAX_BOUND) throw malformed(`it claims ${header.bound} ids`);
    // Only a module with gaps in its ids outgrows these.
    const idCount = Math.min(header.bound, 2 * instructions.length);
    [this.#definitions, this.#owners] = [new Array(idCount), new Array(idCount)];
    for (const instruction of instructions) {
      if (instruction.op === Op.Function || this.code.length > 0) this.code.push(instruction);
      else this.#readDeclaration(instruction);
    }
    if (this.sections.memoryModel[0]?.operands.length !== 2) throw malformed("it has no memory model");
    this.#readFunctions();
  }

  /** The instruction that defines a type, value or string. */
  definition(id: Id): Instruction {
    const instruction = this.#definitions[id];
    if (!instruction) throw malformed(`%${id} is used but not defined`);
    return instruction;
  }

  typeOf(value: Id): Id {
    return this.definition(value).operands[0];
  }

  /** The first word of a constant that no pipeline can specialise. */
  constant(id: Id): number | undefined {
    const { op, operands } = this.definition(id);
    return op === Op.Constant ? operands[2] : undefined;
  }

  /** What a pointer value points to. An untyped pointer has no `pointee`. */
  pointerInfo(pointer: Id): { storageClass: number; pointee: Id } {
    const [, storageClass, pointee] = this.definition(this.typeOf(pointer)).operands;
    return { storageClass, pointee };
  }

  /** The variable or parameter that a pointer leads into, and the indices on the way. */
  accessPath(pointer: Id): { root: Id; indices: Id[] } {
    const visited = new Set<Id>();
    let indices: Id[] = [];
    for (let id = pointer; !visited.has(id); ) {
      visited.add(id);
      const { op, operands } = this.definition(id);
      if (op !== Op.AccessChain && op !== Op.InBoundsAccessChain && op !== Op.CopyObject)
        return { root: id, indices };
      indices = [...operands.slice(3), ...indices];
      id = operands[2];
    }
    throw malformed(`pointer %${pointer} is derived from itself`);
  }

  /** The function that defines a value; none for a global. */
  owner(value: Id): ShaderFunction | undefined {
    return this.#owners[value];
  }

  /** The first operand of a decoration. */
  decoration(target: Id, decoration: number): number | undefined {
    return this.#decorations.get(`${target} ${decoration}`);
  }

  hasDecoration(target: Id, decoration: number): boolean {
    return this.#decorations.has(`${target} ${decoration}`);
  }

  declaresType(instruction: Instruction): boolean {
    const [id] = instruction.operands;
    return this.#types.has(id) && this.#definitions[id] === instruction;
  }

  hasCapability(capability: number): boolean {
    return this.sections.capabilities.some(({ operands }) => operands[0] === capability);
  }

  /** SPV_NV_ray_tracing has no built-in for it. */
  get knowsGeometryIndex(): boolean {
    return this.hasCapability(Capability.RayTracingKHR);
  }

  /** The name of an extended instruction's set; empty for any other instruction. */
  extendedSet({ op, operands }: Instruction): string {
    const isExtended = op === Op.ExtInst || op === Op.ExtInstWithForwardRefsKHR;
    return (isExtended && this.#importNames.get(operands[2])) || "";
  }

  #readDeclaration(instruction: Instruction): void {
    const { op, operands } = instruction;
    const section = SECTION_OF_OP.get(op) ?? "globals";
    this.sections[section].push(instruction);
    if (op === Op.Decorate) this.#decorations.set(`${operands[0]} ${operands[1]}`, operands[2]);
    else if (op === Op.String) this.#define(operands[0], instruction);
    else if (op === Op.ExtInstImport) this.#importNames.set(operands[0], decodeString(operands, 1).text);
    else if (section === "globals" && !GLOBALS_WITHOUT_RESULT.has(op)) {
      if (this.#types.has(operands[0])) this.#define(operands[1], instruction);
      else {
        this.#define(operands[0], instruction);
        this.#types.add(operands[0]);
      }
    }
  }

  #readFunctions(): void {
    let current: ShaderFunction | undefined;
    for (const instruction of this.code) {
      const { op, operands } = instruction;
      if (op === Op.Function) {
        if (current) break;
        current = { id: operands[1], parameters: [], body: [] };
        this.functions.set(current.id, current);
      } else if (op === Op.FunctionEnd) current = undefined;
      else if (op === Op.FunctionParameter) current?.parameters.push(operands[1]);
      else if (current && (op === Op.Label || current.body.length > 0)) current.body.push(instruction);

      if (this.#types.has(operands[0])) {
        this.#define(operands[1], instruction);
        if (current) this.#owners[operands[1]] = current;
      }
    }
    if (current) throw malformed(`function %${current.id} has no end`);
  }

  #define(id: Id, instruction: Instruction): void {
    if (!(id < this.header.bound)) throw malformed(`%${id} is outside the bound of ${this.header.bound} ids`);
    if (this.#definitions[id]) throw malformed(`%${id} is defined twice`);
    this.#definitions[id] = instruction;
  }
}
