// Runs the build steps that are named as arguments, or all of them.

const STEPS = ["kernel", "library", "layer", "programs", "viewer"];

const wanted = process.argv.length > 2 ? process.argv.slice(2) : STEPS;
const unknown = wanted.find((name) => !STEPS.includes(name));
if (unknown !== undefined) {
  console.error(`There is no build step "${unknown}". Choose from ${STEPS.join(", ")}.`);
  process.exit(2);
}
for (const name of STEPS.filter((step) => wanted.includes(step))) {
  await (await import(`./build/${name}.ts`)).build();
}

export {};
