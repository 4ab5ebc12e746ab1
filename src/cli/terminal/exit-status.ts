/** What scripts may rely on: see docs/commands.md. */
export const ExitStatus = {
  /** An error finding, a broken budget, or a failed check of `doctor`. */
  failedCheck: 1,
  badInput: 2,
  /** A fault in rayscope, as `EX_SOFTWARE`. */
  fault: 70,
  /** Plus the number of the signal that killed the captured program, as a shell reports it. */
  signalBase: 128,
} as const;
