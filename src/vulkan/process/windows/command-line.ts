// Windows hands a program one line of text, and its variables as one block.

import { statSync } from "node:fs";
import { win32 as path } from "node:path";
import { InputError } from "../../../model/errors.ts";

const PROGRAM_EXTENSIONS = [".com", ".exe", ".bat", ".cmd"];

/** Of two names that differ only in case, the later one counts. */
function byUpperCase(environment: NodeJS.ProcessEnv): Map<string, [name: string, value?: string]> {
  return new Map(Object.entries(environment).map((entry) => [entry[0].toUpperCase(), entry]));
}

export function variable(environment: NodeJS.ProcessEnv, upperCaseName: string): string | undefined {
  return byUpperCase(environment).get(upperCaseName)?.[1];
}

export function environmentBlock(environment: NodeJS.ProcessEnv): Buffer {
  const entries = [...byUpperCase(environment)]
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .flatMap(([, [name, value]]) => (value === undefined ? [] : `${name}=${value}\0`));
  return Buffer.from(`${entries.join("")}\0\0`, "utf16le");
}

function isFile(name: string): boolean {
  try {
    return statSync(name).isFile();
  } catch {
    return false;
  }
}

/** As the command prompt finds it: in this folder and then on the path, with or without its extension. */
export function findProgram(name: string, environment: NodeJS.ProcessEnv): string | undefined {
  const searchPath = /[\\/:]/.test(name) ? "" : (variable(environment, "PATH") ?? "");
  const names = [...(path.extname(name) ? [name] : []), ...PROGRAM_EXTENSIONS.map((suffix) => name + suffix)];
  return [".", ...searchPath.replaceAll('"', "").split(";").filter(Boolean)]
    .flatMap((folder) => names.map((file) => path.resolve(folder, file)))
    .find(isFile);
}

/** For the C runtime's parser, to which backslashes are special only before a quote. */
function quote(argument: string): string {
  if (/^[^\s"]+$/.test(argument)) return argument;
  return `"${argument.replace(/(\\*)"/g, '$1$1\\"').replace(/(\\+)$/, "$1$1")}"`;
}

/** cmd.exe parses the line first, and must find no operator and no variable in it. */
function quoteForBatch(argument: string): string {
  if (/[\r\n]/.test(argument))
    throw new InputError("a batch file cannot take an argument with a line break. Run the program itself.");
  if (/^[\w#$*+\-./:?@\\]+$/.test(argument)) return argument;
  const quoted = `"${argument.replace(/(\\*)"/g, '$1$1""').replace(/(\\+)$/, "$1$1")}"`;
  // Nothing escapes a percent sign here. An empty part of a variable after each keeps it from opening a name.
  return quoted.replaceAll("%", "%%cd:~,%");
}

/** The file to run and the line to give it, for a program that `findProgram` has found. */
export function commandLine(program: string, args: string[]): { file: string; line: string } {
  if (!/\.(bat|cmd)$/i.test(program))
    return { file: program, line: [`"${program}"`, ...args.map(quote)].join(" ") };
  const file = path.join(process.env.SystemRoot ?? "C:\\Windows", "System32", "cmd.exe");
  const command = [`"${program}"`, ...args.map(quoteForBatch)].join(" ");
  return { file, line: `"${file}" /d /e:on /v:off /s /c "${command}"` };
}
