import { Command } from "@commander-js/extra-typings";

export const viewCommand = new Command("view");
