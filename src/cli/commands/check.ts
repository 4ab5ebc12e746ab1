import { Command } from "@commander-js/extra-typings";

export const checkCommand = new Command("check");
