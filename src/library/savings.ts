// The wording of savings, apart from `terms.ts` so that a page can load it without the writers of files.

export { RESOURCE_NAMES, rangeText, savingText } from "../analysis/advisor/saving-text.ts";
