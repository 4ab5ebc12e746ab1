// Generates the C side of a protocol from its declaration. src/model/wire.ts has the declarations' terms.

import { type Field, type Shape, Union } from "../../src/model/wire.ts";

type RecordShape = Extract<Shape, { kind: "record" }>;

const SCALAR_TYPES = {
  u32: "uint32_t",
  u64: "uint64_t",
  f32: "float",
  f64: "double",
  flag: "bool",
  text: "const char *",
  blob: "Blob",
};

function snakeCase(name: string): string {
  return name.replace(/([a-z0-9])([A-Z])/g, "$1_$2").toLowerCase();
}

function typeOf(shape: Shape): string {
  if (shape.kind === "record") return shape.name;
  if (shape.kind === "list") return `struct { ${typeOf(shape.item)} const *items; uint32_t count; }`;
  if (shape.kind === "tuple") return typeOf(shape.item);
  return SCALAR_TYPES[shape.kind];
}

/** The statement that appends a value. Each level of loops has its own `depth`. */
function put(shape: Shape, value: string, depth = 0): string {
  const index = `i${depth}`;
  const each = (count: string | number, item: Shape, items: string): string =>
    `for (uint32_t ${index} = 0; ${index} < ${count}; ${index}++) ${put(item, `${items}[${index}]`, depth + 1)}`;
  switch (shape.kind) {
    case "record":
      return `put_${shape.name}(out, &${value});`;
    case "list":
      return `{ wire_put_u32(out, ${value}.count); ${each(`${value}.count`, shape.item, `${value}.items`)} }`;
    case "tuple":
      return each(shape.length, shape.item, value);
    case "flag":
      return `wire_put_u32(out, ${value});`;
    case "text":
    case "blob":
      return `wire_put_${shape.kind}(out, ${value});`;
    default:
      return `wire_put(out, &${value}, sizeof ${value});`;
  }
}

/** The statement that reads into a variable. */
function take(shape: Shape, target: string, depth = 0): string {
  const [index, items] = [`i${depth}`, `items${depth}`];
  const each = (count: string | number, item: Shape, array: string): string =>
    `for (uint32_t ${index} = 0; ${index} < ${count}; ${index}++) ${take(item, `${array}[${index}]`, depth + 1)}`;
  switch (shape.kind) {
    case "record":
      return `take_${shape.name}(in, &${target});`;
    case "list":
      return [
        `{ ${target}.count = wire_take_count(in);`,
        `${typeOf(shape.item)} *${items} = arena_allocate(in->arena, ${target}.count * sizeof *${items});`,
        `${target}.items = ${items}; ${each(`${target}.count`, shape.item, items)} }`,
      ].join(" ");
    case "tuple":
      return each(shape.length, shape.item, target);
    case "flag":
      return `${target} = wire_take_u32(in);`;
    case "text":
    case "blob":
      return `${target} = wire_take_${shape.kind}(in);`;
    default:
      return `wire_take(in, &${target}, sizeof ${target});`;
  }
}

/** A message's `put_` writes its header too. Its `take_` reads what follows the header. */
function declareRecord({ name, fields }: RecordShape, messageType?: string): string[] {
  const members = Object.entries(fields).map(([key, shape]) => [snakeCase(key), shape] as const);
  const declarations = members.map(
    ([key, shape]) => `${typeOf(shape)} ${key}${shape.kind === "tuple" ? `[${shape.length}]` : ""};`,
  );
  const puts = members.map(([key, shape]) => put(shape, `value->${key}`));
  if (messageType) {
    puts.unshift(`size_t start = wire_begin_message(out, ${messageType});`);
    puts.push("wire_end_message(out, start);");
  }
  const takes = members.map(([key, shape]) => take(shape, `value->${key}`));
  const block = (lines: string[]): string => `{\n${lines.map((line) => `  ${line}\n`).join("")}}`;
  const isEmpty = members.length === 0;
  return [
    `typedef struct ${block(isEmpty ? ["char unused;"] : declarations)} ${name};`,
    `static inline void put_${name}(Bytes *out, const ${name} *value) ${block(isEmpty ? ["(void)value;", ...puts] : puts)}`,
    `static inline void take_${name}(WireReader *in, ${name} *value) ${block(isEmpty ? ["(void)in, (void)value;"] : takes)}`,
  ];
}

/**
 * A header for all that a module exports. Records and unions become structs with `put_` and `take_` functions.
 * Numbers, text and tables of them become macros: `Launch.indirectWithTables` is `LAUNCH_INDIRECT_WITH_TABLES`.
 */
export function wireHeader(exports: object): string {
  const lines = ["// Generated. Change the protocol's declaration instead.", "#pragma once"];
  lines.push('#include "base/wire.h"');
  const declared = new Set<string>();
  const define = (name: string, value: unknown): string => {
    const macro = snakeCase(name).toUpperCase();
    lines.push(`#define ${macro} ${JSON.stringify(value)}`);
    return macro;
  };
  const declare = (shape: Shape, messageType?: string): void => {
    if ("item" in shape) declare(shape.item);
    if (shape.kind !== "record" || declared.has(shape.name)) return;
    declared.add(shape.name);
    for (const field of Object.values(shape.fields)) declare(field);
    lines.push(...declareRecord(shape, messageType));
  };

  for (const [name, value] of Object.entries(exports)) {
    if (value instanceof Union) {
      for (const [number, { type, body }] of value.members.entries())
        declare(body.shape, define(`${value.name}_${type}`, number));
    } else if (typeof value === "object" && "shape" in value) declare((value as Field<unknown>).shape);
    else if (typeof value === "object") for (const key in value) define(`${name}_${key}`, value[key]);
    else if (typeof value !== "function") define(name, value);
  }
  return `${lines.join("\n")}\n`;
}
