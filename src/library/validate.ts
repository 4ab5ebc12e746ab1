export { validate } from "../analysis/validation/index.ts";
