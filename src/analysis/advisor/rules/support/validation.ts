import { memoize } from "../../../../model/memoize.ts";
import { invalidStructures } from "../../../validation/index.ts";
import type { Context } from "./context.ts";
import type { Observation } from "./rule.ts";

const validated = memoize(({ capture }: Context) => invalidStructures(capture));

/** The validator looks for the faults of several rules in one pass. */
export async function validatorFindings(context: Context, id: string): Promise<Observation[]> {
  return (await validated(context)).filter(({ rule }) => rule === id);
}
