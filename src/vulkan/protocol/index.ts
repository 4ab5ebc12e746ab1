// All that the layer's header is generated from.
export * from "./commands.ts";
export * from "./messages.ts";
export * from "./shared-file.ts";
