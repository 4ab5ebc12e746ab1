import { at, over } from "./known.ts";

export const BARRIERS = [
  { name: "narrow-barriers" },
  { name: "narrow-barriers", variant: "pipeline", tracer: "pipeline" },
  { name: "events" },
  { name: "no-barrier", races: ["a after wall"] },
  { name: "wrong-stage", races: ["dispatch after a"] },
  { name: "scratch-reused" },
  {
    name: "scratch-two-calls",
    invalid: /WRITE-AFTER-WRITE/,
    races: ["scratch of b after a"],
    faults: [/^missing-barrier.*build of .*"a" .*scratch memory/],
  },
  { name: "built-twice", invalid: /WRITE-AFTER-WRITE/, races: ["storage of a after a"] },
  { name: "upload-awaited" },
  {
    name: "upload-unawaited",
    invalid: /READ-AFTER-WRITE/,
    races: ["inputs of a after transfer"],
    faults: [/^missing-barrier.*a transfer .*inputs/],
  },
  { name: "copy-awaited", dispatches: over("clone", "wall", "wall") },
  { name: "copy-unawaited", dispatches: over("clone", "wall", "wall"), races: ["a after clone"] },
].map((it) => ({ dispatches: [at("a", 5)], ...it }));
