import { validate } from "../../validate.ts";
import { type Context, oncePerCheck } from "./context.ts";
import type { Observation } from "./rule.ts";

const validated = oncePerCheck(({ capture }) => validate(capture));

/** The validator looks for the faults of several rules in one pass. */
export async function validatorFindings(context: Context, id: string): Promise<Observation[]> {
  return (await validated(context)).filter(({ rule }) => rule === id);
}
