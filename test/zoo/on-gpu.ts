// Runs the zoo on this machine's own driver, with ray tracing pipelines wherever a case leaves the choice:
//
//   npx tsx test/zoo/on-gpu.ts [CASE...]
//
// Cases that need the mock or the validation layer, or something that the driver lacks, are skipped,
// as are those with a bug, which a GPU may not survive.

import { CASES, titleOf } from "./cases/index.ts";
import { runCase, Unsupported } from "./harness.ts";

// What the mock stands in for here, a real driver may have.
const REAL_WITHOUT_MOCK = [
  "two-queues",
  "deferred",
  "trace-nv",
  "indirect-build",
  "micromap",
  "hit-objects",
  "motion",
  "motion-instances",
  "motion-pointers",
];

const names = process.argv.slice(2);
for (const test of CASES) {
  if (names.length > 0 && !names.includes(test.name)) continue;
  if (
    test.belowValidation ||
    test.races ||
    test.faults ||
    test.unvalidated ||
    (test.mock && !REAL_WITHOUT_MOCK.includes(test.name))
  )
    continue;
  const real = { ...test, tracer: test.tracer ?? "pipeline", mock: false };
  try {
    await runCase(real, { environment: {} });
    console.log(`ok    ${titleOf(real)}`);
  } catch (error) {
    console.log(`${error instanceof Unsupported ? "skip" : "FAIL"}  ${titleOf(real)}: ${error.message}`);
    if (!(error instanceof Unsupported)) process.exitCode = 1;
  }
}
