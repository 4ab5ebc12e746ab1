// What a capture of each case must hold. Each file here answers to the one of its name in test/programs/zoo.
// A case on the `mock` that a real driver may run has `withoutMock`, which holds what differs there.

import { ARGUMENTS } from "./arguments.ts";
import { BARRIERS } from "./barriers.ts";
import { BINDINGS } from "./bindings.ts";
import { COMMANDS } from "./commands.ts";
import { DEVICES } from "./devices.ts";
import { EXTENSIONS } from "./extensions.ts";
import { FAULTS } from "./faults.ts";
import { FRAMES } from "./frames.ts";
import { GENERATED } from "./generated.ts";
import { LIFETIMES } from "./lifetimes.ts";
import { PASSES } from "./passes.ts";
import { PIPELINES } from "./pipelines.ts";
import { PREDICATES } from "./predicates.ts";
import { QUEUES } from "./queues.ts";
import { STRUCTURES } from "./structures.ts";
import { TABLES } from "./tables.ts";
import { TRANSLATION } from "./translation.ts";
import { UNRECORDED } from "./unrecorded.ts";

const again = (name, more) => ({ ...CASES_BY_GROUP.find((it) => it.name === name), ...more });
const CASES_BY_GROUP = [
  ...BINDINGS,
  ...COMMANDS,
  ...QUEUES,
  ...DEVICES,
  ...STRUCTURES,
  ...PREDICATES,
  ...TRANSLATION,
  ...PASSES,
  ...PIPELINES,
  ...BARRIERS,
  ...UNRECORDED,
  ...EXTENSIONS,
  ...TABLES,
  ...GENERATED,
  ...LIFETIMES,
  ...ARGUMENTS,
  ...FAULTS,
  ...FRAMES,
];

export const CASES = [
  ...CASES_BY_GROUP,
  ...["push-descriptors", "descriptor-buffer", "secondary", "rebuilt-between"].map((name) =>
    again(name, { variant: "pipeline", tracer: "pipeline" }),
  ),
  ...["deferred", "instance-pointers", "secondary-pass"].map((name) =>
    again(name, { variant: "below the validation layer", belowValidation: true }),
  ),
];

export function titleOf({ name, variant, mock }) {
  return `${name}${variant ? `, ${variant}` : ""}${mock ? " (mock driver)" : ""}`;
}
