/** A fault in what the user gave, not in rayscope. Its message names the cause and, where there is one, the remedy. */
export class InputError extends Error {
  override name = "InputError";
}

/** One whose message has several lines. In any other, a line break comes from a name. */
export class MultilineError extends InputError {
  readonly lines: readonly string[];

  constructor(lines: readonly string[], options?: ErrorOptions) {
    super(lines.join("\n"), options);
    this.lines = lines;
  }
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
