/** Something that was lost, skipped or doubtful. The message says what and gives the remedy. */
export interface Warning {
  /** A stable kebab-case name such as `rays-lost`. */
  code: string;
  message: string;
  /** How many things it concerns, or how often it happened. */
  count?: number;
}

const MESSAGES_PER_CODE = 20;

/** Gathers warnings in bounded memory: a repeat raises a count, and a flood of one code ends in a tally. */
export class WarningLog {
  readonly list: Warning[];

  constructor(list: Warning[] = []) {
    this.list = list;
  }

  add(code: string, message: string, count = 1): void {
    const ofCode = this.list.filter((warning) => warning.code === code);
    const overflow = "More warnings of this kind were left out.";
    const same =
      ofCode.find((warning) => warning.message === message) ??
      ofCode.find((warning) => warning.message === overflow);
    if (same) same.count = (same.count ?? 1) + count;
    else this.list.push({ code, message: ofCode.length < MESSAGES_PER_CODE ? message : overflow, count });
  }
}
