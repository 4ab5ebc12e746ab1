export * from "./builds.ts";
export * from "./dispatches.ts";
export * from "./pipelines.ts";
export * from "./structures.ts";
export * from "./trees.ts";
