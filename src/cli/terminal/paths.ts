import { basename, extname } from "node:path";
import { WRITERS } from "../../library/terms.ts";
import { InputError } from "../../model/errors.ts";
import { isSameFile } from "../../node/files.ts";

export const CAPTURE_EXTENSION = ".rayscope";

/** Where a command saves its capture of `subject`, a program or a scene. A name that promises another format is refused. */
export function capturePath(command: string, subject: string, given: string | undefined): string {
  const path = given ?? basename(subject, extname(subject)) + CAPTURE_EXTENSION;
  const extension = extname(path).toLowerCase();
  if (extension !== CAPTURE_EXTENSION && WRITERS.some(({ extensions }) => extensions.includes(extension))) {
    throw new InputError(`${path}: ${command} writes .rayscope files. Convert one with \`rayscope export\`.`);
  }
  return path;
}

export function refuseToReplace(inputs: readonly string[], output: string): void {
  const input = inputs.find((path) => isSameFile(path, output));
  if (input === undefined) return;
  throw new InputError(`${output}: the output would replace the input ${input}. Choose another name.`);
}

/** Puts the input's name before a refusal by code that knows only the capture, unless that names the output. */
export async function namingFile<Result>(
  path: string,
  task: () => Result | Promise<Result>,
  output = path,
): Promise<Result> {
  try {
    return await task();
  } catch (error) {
    if (!(error instanceof InputError) || [path, output].some((name) => error.message.startsWith(`${name}:`)))
      throw error;
    throw new InputError(`${path}: ${error.message}`, { cause: error });
  }
}
