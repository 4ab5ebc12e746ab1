import { memoize } from "../../../../model/memoize.ts";
import { validate } from "../../../validation/index.ts";
import type { Context } from "./context.ts";
import type { Observation } from "./rule.ts";

const validated = memoize(({ capture }: Context) => validate(capture));

/** The validator looks for the faults of several rules in one pass. */
export async function validatorFindings(context: Context, id: string): Promise<Observation[]> {
  return (await validated(context)).filter(({ rule }) => rule === id);
}
