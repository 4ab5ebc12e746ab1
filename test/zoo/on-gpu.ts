// Runs the zoo on this machine's own driver, with ray tracing pipelines wherever a case leaves the choice:
//
//   npx tsx test/zoo/on-gpu.ts [--headless] [CASE...]
//
// Cases that need the mock or the validation layer, or something that the driver lacks, are skipped,
// as are those with a bug, which a GPU may not survive.
//
// --headless is for a machine without a display. Cases that present can run there only under capture, so no case
// is compared with a plain run: the known answers alone decide.

import { parseArgs } from "node:util";
import { CASES, titleOf } from "./cases/index.ts";
import { runCase, Unsupported } from "./harness.ts";

const { values, positionals: names } = parseArgs({
  options: { headless: { type: "boolean" } },
  allowPositionals: true,
});

const suitsGpu = (test) =>
  !(test.belowValidation || test.races || test.faults || test.unvalidated) &&
  (!test.mock || test.withoutMock);

for (const test of CASES.filter(suitsGpu)) {
  if (names.length > 0 && !names.includes(test.name)) continue;
  const real = { ...test, ...test.withoutMock, tracer: test.tracer ?? "pipeline", mock: false };
  try {
    await runCase(real, { environment: {}, headless: values.headless });
    console.log(`ok    ${titleOf(real)}`);
  } catch (error) {
    console.log(`${error instanceof Unsupported ? "skip" : "FAIL"}  ${titleOf(real)}: ${error.message}`);
    if (!(error instanceof Unsupported)) process.exitCode = 1;
  }
}
