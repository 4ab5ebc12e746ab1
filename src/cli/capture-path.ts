import { basename, extname } from "node:path";
import { InputError } from "../model/errors.ts";
import { EXPORTERS } from "./export/exporters.ts";

export const CAPTURE_EXTENSION = ".rayscope";

/** Where a command saves its capture of `subject`, a program or a scene. A name that promises another format is refused. */
export function capturePath(command: string, subject: string, given: string | undefined): string {
  const path = given ?? basename(subject, extname(subject)) + CAPTURE_EXTENSION;
  const extension = extname(path).toLowerCase();
  if (extension !== CAPTURE_EXTENSION && EXPORTERS.some(({ extensions }) => extensions.includes(extension))) {
    throw new InputError(`${path}: ${command} writes .rayscope files. Convert one with \`rayscope export\`.`);
  }
  return path;
}
