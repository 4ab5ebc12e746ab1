import { Command } from "@commander-js/extra-typings";

export const diffCommand = new Command("diff");
