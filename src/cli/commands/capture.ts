import { Command } from "@commander-js/extra-typings";

export const captureCommand = new Command("capture");
