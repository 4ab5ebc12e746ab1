import assert from "node:assert/strict";
import { at, over } from "./known.ts";

export const PREDICATES = [
  { name: "predicated", withoutMock: {}, dispatches: [at("a", 3)] },
  // The validation layer predates the extension.
  { name: "predicated-by-address", withoutMock: {}, unvalidated: true, dispatches: [at("a", 3)] },
  {
    name: "predicate-inherited",
    withoutMock: {},
    dispatches: over("wall", "pooled", "wall"),
    walls: { pooled: Array(8).fill(0) },
  },
  {
    name: "predicate-inherited-pointers",
    withoutMock: {},
    dispatches: [at("a", 3)],
    warnings: ["inherited-predicate", "inputs-lost"],
  },
  {
    name: "predicate-inherited-trace",
    tracer: "pipeline",
    dispatches: [at("b", 2, { indirect: true })],
    warnings: ["inherited-predicate", "table-unread"],
    check: ({ dispatches }) => assert.equal(dispatches[0].bindingTables.hit.groups, undefined),
  },
].map((it) => ({ mock: true, tracer: "query", ...it }));
