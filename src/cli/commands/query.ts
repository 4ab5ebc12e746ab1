import { Command } from "@commander-js/extra-typings";

export const queryCommand = new Command("query");
