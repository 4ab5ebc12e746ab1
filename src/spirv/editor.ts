import { decodeString, encode, encodeString, type Id, type Instruction } from "./binary.ts";
import { Code, type Declarations, FunctionBuilder, type Value } from "./builder.ts";
import type { EntryPoint } from "./entry-point.ts";
import {
  AddressingModel,
  BuiltIn,
  Capability,
  Decoration,
  MemoryModel,
  Op,
  StorageClass,
  Version,
} from "./grammar.ts";
import { type Module, SECTIONS, type Section, type ShaderFunction } from "./module.ts";

/** A module may declare most of these only once. Arrays and structures are never shared: they carry layouts. */
const SHARED_TYPES = new Set<number>([
  Op.TypeVoid,
  Op.TypeBool,
  Op.TypeInt,
  Op.TypeFloat,
  Op.TypeVector,
  Op.TypePointer,
  Op.TypeFunction,
]);

/** Collects additions to a module, and writes it out with one entry point. */
export class Editor implements Declarations {
  readonly module: Module;
  hasViews = false;
  readonly entry: EntryPoint;
  readonly #header: Module["header"];
  readonly #sections: Record<Section, Instruction[]>;
  readonly #declaration: Instruction;
  readonly #interned = new Map<string, Id>();
  readonly #builtIns = new Map<number, Id>();
  readonly #before = new Map<Instruction, Code>();
  readonly #after = new Map<Instruction, Code>();
  readonly #functions: Instruction[] = [];
  readonly #pointees = new Map<Id, Id>();

  constructor(module: Module, entry: EntryPoint) {
    this.module = module;
    this.entry = entry;
    this.#header = { ...module.header };
    this.#declaration = structuredClone(entry.declaration);
    const { capabilities, extensions, debug, annotations, globals } = module.sections;
    this.#sections = {
      ...module.sections,
      capabilities: [...capabilities],
      extensions: [...extensions],
      entryPoints: [this.#declaration],
      executionModes: structuredClone(entry.modes),
      debug: [...debug],
      annotations: [...annotations],
      globals: [...globals],
    };
    for (const { op, operands } of globals) {
      if (SHARED_TYPES.has(op)) this.#interned.set([op, ...operands.slice(1)].join(), operands[0]);
      if (op === Op.Constant) this.#interned.set([op, operands[0], ...operands.slice(2)].join(), operands[1]);
      if (op === Op.TypePointer) this.#pointees.set(operands[0], operands[2]);
    }
    for (const variable of entry.interface) {
      const builtIn = module.decoration(variable, Decoration.BuiltIn);
      if (builtIn !== undefined) this.#builtIns.set(builtIn, variable);
    }
  }

  newId(): Id {
    return this.#header.bound++;
  }

  /** A value of the original module. */
  value(id: Id): Value {
    return { id, type: this.module.typeOf(id) };
  }

  get void(): Id {
    return this.type(Op.TypeVoid);
  }

  get bool(): Id {
    return this.type(Op.TypeBool);
  }

  get uint(): Id {
    return this.type(Op.TypeInt, 32, 0);
  }

  get float(): Id {
    return this.type(Op.TypeFloat, 32);
  }

  vector(component: Id, size: number): Id {
    return this.type(Op.TypeVector, component, size);
  }

  uvec(size: number): Id {
    return this.vector(this.uint, size);
  }

  pointer(storageClass: number, pointee: Id): Id {
    const id = this.type(Op.TypePointer, storageClass, pointee);
    this.#pointees.set(id, pointee);
    return id;
  }

  pointee(pointer: Value): Id {
    return this.#pointees.get(pointer.type) ?? this.module.pointerInfo(pointer.id).pointee;
  }

  /** Finds or declares a type. */
  type(op: number, ...operands: number[]): Id {
    return this.#intern([op, ...operands], () => this.newType(op, ...operands));
  }

  /** Declares a type that nothing else uses, so it can be decorated. */
  newType(op: number, ...operands: number[]): Id {
    const id = this.newId();
    this.#sections.globals.push({ op, operands: [id, ...operands] });
    return id;
  }

  /** Finds or declares a constant. */
  constant(op: number, type: Id, ...operands: number[]): Value {
    return { id: this.#intern([op, type, ...operands], () => this.#newGlobal(op, type, operands)), type };
  }

  /** An unsigned constant of 0 that nothing else uses, so it can be changed in the binary. */
  newWord(): Value {
    return { id: this.#newGlobal(Op.Constant, this.uint, [0]), type: this.uint };
  }

  /** An unsigned constant: a scalar for one word, else a vector. */
  words(...words: number[]): Value {
    if (words.length === 1) return this.constant(Op.Constant, this.uint, words[0] >>> 0);
    return this.constant(
      Op.ConstantComposite,
      this.uvec(words.length),
      ...words.map((word) => this.words(word).id),
    );
  }

  annotate(op: number, ...operands: number[]): void {
    this.#sections.annotations.push({ op, operands });
  }

  addExecutionMode(mode: number): void {
    this.#sections.executionModes.push({
      op: Op.ExecutionMode,
      operands: [this.#declaration.operands[1], mode],
    });
  }

  /** A variable of the invocation. It is always written before it is read, unless it has an initial value. */
  privateVariable(name: string, type: Id, initial?: Value): Value {
    const variable = this.#variable(StorageClass.Private, type, initial);
    this.#name(variable.id, name);
    return variable;
  }

  /** An unsigned variable of the invocation, which starts as 0. */
  privateWord(name: string): Value {
    return this.privateVariable(name, this.uint, this.words(0));
  }

  /** The entry point's own variable for a built-in, whose sign may differ from `type`'s, or else a new one. */
  builtIn(builtIn: number, type: Id): Value {
    const existing = this.#builtIns.get(builtIn);
    if (existing !== undefined) return this.value(existing);
    const id = this.#intern([Op.Variable, builtIn], () => {
      const variable = this.#variable(StorageClass.Input, type);
      this.annotate(Op.Decorate, variable.id, Decoration.BuiltIn, builtIn);
      if (builtIn === BuiltIn.ViewIndex) this.annotate(Op.Decorate, variable.id, Decoration.Flat);
      return variable.id;
    });
    return { id, type: this.pointer(StorageClass.Input, type) };
  }

  get usesVulkanMemoryModel(): boolean {
    return this.module.sections.memoryModel[0].operands[1] === MemoryModel.Vulkan;
  }

  enablePhysicalAddresses(): void {
    const [{ operands }, ...rest] = this.#sections.memoryModel;
    this.#sections.memoryModel = [
      { op: Op.MemoryModel, operands: [AddressingModel.PhysicalStorageBuffer64, operands[1]] },
      ...rest,
    ];
    this.requireCapability(Capability.PhysicalStorageBufferAddresses);
    if (this.#header.version < Version.v1_5) this.requireExtension("SPV_KHR_physical_storage_buffer");
  }

  enableViews(): void {
    this.hasViews = true;
    this.requireCapability(Capability.MultiView);
    if (this.#header.version < Version.v1_3) this.requireExtension("SPV_KHR_multiview");
  }

  requireCapability(capability: number): void {
    if (this.module.hasCapability(capability)) return;
    this.#sections.capabilities.push({ op: Op.Capability, operands: [capability] });
  }

  requireExtension(name: string): void {
    const { extensions } = this.#sections;
    if (extensions.some((other) => decodeString(other.operands, 0).text === name)) return;
    extensions.push({ op: Op.Extension, operands: encodeString(name) });
  }

  /** Appends a function, and returns its id with the type of its result. */
  addFunction(
    name: string,
    result: Id,
    parameters: Id[],
    build: (body: FunctionBuilder, ...parameters: Value[]) => Value | undefined,
  ): Value {
    const builder = new FunctionBuilder(this, result, parameters);
    builder.finish(build(builder, ...builder.parameters));
    this.#functions.push(...builder.instructions);
    this.#name(builder.id, name);
    return { id: builder.id, type: result };
  }

  /** Makes a new function the entry point, and gives it the old one to call. */
  wrapEntry(build: (body: FunctionBuilder, main: Value) => undefined): void {
    const main = { id: this.entry.main.id, type: this.void };
    const { id } = this.addFunction("main", this.void, [], (body) => build(body, main));
    this.#declaration.operands[1] = id;
    for (const { operands } of this.#sections.executionModes) operands[0] = id;
  }

  before(instruction: Instruction): Code {
    return this.#insertion(this.#before, instruction);
  }

  after(instruction: Instruction): Code {
    return this.#insertion(this.#after, instruction);
  }

  /** The first place in a function where code may go: variables must come before all else. */
  startOf({ body }: ShaderFunction): Code {
    return this.after(body.findLast(({ op }) => op === Op.Variable) ?? body[0]);
  }

  write(): Uint8Array {
    const instructions = SECTIONS.flatMap((section) => this.#sections[section]);
    const insert = (code?: Code): void => {
      if (code) for (const instruction of code.instructions) instructions.push(instruction);
    };
    for (const original of this.module.code) {
      insert(this.#before.get(original));
      instructions.push(original);
      insert(this.#after.get(original));
    }
    return encode(this.#header, instructions.concat(this.#functions));
  }

  #insertion(places: Map<Instruction, Code>, instruction: Instruction): Code {
    const code = places.get(instruction) ?? new Code(this);
    places.set(instruction, code);
    return code;
  }

  #intern(words: number[], declare: () => Id): Id {
    const key = words.join();
    const id = this.#interned.get(key) ?? declare();
    this.#interned.set(key, id);
    return id;
  }

  #newGlobal(op: number, type: Id, operands: number[]): Id {
    const id = this.newId();
    this.#sections.globals.push({ op, operands: [type, id, ...operands] });
    return id;
  }

  #variable(storageClass: number, pointee: Id, initial?: Value): Value {
    const type = this.pointer(storageClass, pointee);
    const id = this.#newGlobal(Op.Variable, type, initial ? [storageClass, initial.id] : [storageClass]);
    // Before 1.4 an entry point lists only its inputs and outputs; since then, every global that it uses.
    if (storageClass === StorageClass.Input || this.#header.version >= Version.v1_4)
      this.#declaration.operands.push(id);
    return { id, type };
  }

  /** Names show in disassembly and in driver tools. They must precede the notes on processing. */
  #name(id: Id, name: string): void {
    const { debug } = this.#sections;
    const position = debug.findLastIndex(({ op }) => op !== Op.ModuleProcessed) + 1;
    debug.splice(position, 0, { op: Op.Name, operands: [id, ...encodeString(`rayscope_${name}`)] });
  }
}
