import { inShadow, recordCounts } from "./known.ts";

export const TABLES = [
  { name: "padded-table", check: recordCounts(1, 1) },
  { name: "huge-table", warnings: ["table-unread"], check: recordCounts(4096, 1) },
  { name: "indirect-tables", dispatches: [inShadow("a", { indirect: true })], check: recordCounts(1, 1000) },
  { name: "short-hit-table-shadow", faults: [/^table-index-out-of-range.*hit record 1,/] },
  { name: "short-hit-table-opaque" },
].map((it) => ({ tracer: "pipeline", dispatches: [inShadow("a")], ...it }));
