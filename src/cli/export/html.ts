import { InputError } from "../../model/errors.ts";
import type { Exporter } from "./exporter.ts";

export const htmlExporter: Exporter = {
  extensions: [".html"],
  description: "the viewer and the capture in one page",
  write: () => Promise.reject(new InputError("This build has no viewer to put in a page.")),
};
