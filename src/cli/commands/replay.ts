import { Command } from "@commander-js/extra-typings";

export const replayCommand = new Command("replay");
