// The part of terms.ts that `info` needs, which loads in a fraction of the time.

export { PATH_KINDS, RAY_GROUPINGS } from "../analysis/paths/kinds.ts";
export { splitText } from "../analysis/profile/wording.ts";
