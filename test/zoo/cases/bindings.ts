import { plain } from "./known.ts";

export const BINDINGS = [
  { name: "descriptor-arrays", dispatches: plain("abcd") },
  { name: "tlas-by-address", dispatches: plain("ca") },
  { name: "rollover-write", dispatches: plain("acba") },
  { name: "descriptor-copies", dispatches: plain("dabc") },
  { name: "descriptor-template", dispatches: plain("dcba") },
  { name: "push-descriptors", dispatches: plain("dbcba") },
  { name: "push-template", dispatches: plain("dcba") },
  { name: "update-after-bind", dispatches: plain("cd") },
  { name: "descriptor-buffer", dispatches: plain("dcba") },
  { name: "tlas-argument", tracer: "pipeline", dispatches: plain("abcd") },
];
