// The wording of savings and shares, apart from `terms.ts` so that a page can load it without the writers of files.

export { RESOURCE_NAMES, rangeText, SOFTWARE_NOTE, savingText } from "../analysis/advisor/saving-text.ts";
export { shownMargin } from "../analysis/profile/wording.ts";
