import { basename, extname } from "node:path";
import { EXPORTERS } from "../../export/exporters.ts";
import { InputError } from "../../model/errors.ts";
import { isSameFile } from "../../node/files.ts";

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

export function refuseToReplace(inputs: readonly string[], output: string): void {
  const input = inputs.find((path) => isSameFile(path, output));
  if (input === undefined) return;
  throw new InputError(`${output}: the output would replace the input ${input}. Choose another name.`);
}

/** Puts the file's name before a refusal by code that knows only the capture. */
export function namingFile(path: string, error: unknown): unknown {
  const isUnnamed = error instanceof InputError && !error.message.startsWith(`${path}:`);
  return isUnnamed ? new InputError(`${path}: ${error.message}`, { cause: error }) : error;
}
