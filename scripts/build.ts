// Runs the build steps that are named as arguments, or all of them.

import { errorMessage } from "../src/model/errors.ts";

const STEPS = ["kernel", "library", "layer", "runner", "windows", "programs", "viewer"];

const wanted = process.argv.length > 2 ? process.argv.slice(2) : STEPS;
const unknown = wanted.find((name) => !STEPS.includes(name));
if (unknown !== undefined) {
  console.error(`There is no build step "${unknown}". Choose from ${STEPS.join(", ")}.`);
  process.exit(2);
}
for (const name of STEPS.filter((step) => wanted.includes(step))) {
  const { build } = await import(`./build/${name}.ts`);
  try {
    await build();
  } catch (error) {
    // A compiler has said what is wrong, and a stack trace would push that off the screen.
    console.error(`The build step "${name}" failed. ${errorMessage(error)}`);
    process.exit(1);
  }
}
