import { Command } from "@commander-js/extra-typings";

export const traceCommand = new Command("trace");
