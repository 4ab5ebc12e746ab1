/** A task with several phases names each in `activity`, and counts from 0 again. */
export type ProgressListener = (done: number, total: number, activity?: string) => void;
