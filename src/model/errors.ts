/** A fault in what the user gave, not in rayscope. Its message names the cause and, where there is one, the remedy. */
export class InputError extends Error {
  override name = "InputError";
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
