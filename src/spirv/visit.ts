// The time of a leaf: a called shader that calls nothing itself. Most shaders are such, and many are short. A visit
// ends no lap. It times itself, and moves the start of the driver's lap on by as much. What it needs from memory it
// asks for on arrival, so that the wait overlaps with the shader's own code.

import type { Code, FunctionBuilder, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { Op } from "./grammar.ts";
import { addTogether, laneCountOf } from "./lanes.ts";
import { CellWord } from "./ray-buffer.ts";
import { type Share, shareIfLong } from "./shares.ts";
import { elapsed, type Stopwatch } from "./stopwatch.ts";

const KEPT = ["arrivalTick", "startTick", "lapStartTick", "recordingTicks", "sumBefore", "sumAfter"] as const;

export class Visit {
  readonly #stopwatch: Stopwatch;
  readonly #kept: Record<(typeof KEPT)[number], Value>;

  constructor(editor: Editor, stopwatch: Stopwatch) {
    this.#stopwatch = stopwatch;
    this.#kept = Object.fromEntries(KEPT.map((name) => [name, editor.privateWord(name)])) as never;
  }

  /** Comes last in a probe that began at `now`, and has waited for memory since. */
  arrive(code: Code, timelineNumber: Value, now: Value): void {
    const stopwatch = this.#stopwatch;
    const kept = this.#kept;
    const startTick = stopwatch.read(code);
    const timeline = stopwatch.memory.cell(code, timelineNumber);
    code.store(kept.lapStartTick, timeline.read(CellWord.startTick));
    code.store(kept.recordingTicks, timeline.read(CellWord.recordingTicks));
    const [before, after] = addTogether(stopwatch.drawnCell(code, stopwatch.lot(code, now, startTick)), 1);
    code.store(kept.sumBefore, before);
    code.store(kept.sumAfter, after);
    code.store(kept.arrivalTick, now);
    code.store(kept.startTick, startTick);
  }

  /** Ends the visit at `now`, and gives `charge` the lane's share of it. */
  leave(body: FunctionBuilder, timelineNumber: Value, now: Value, charge: (share: Share) => void): void {
    const stopwatch = this.#stopwatch;
    const [arrivalTick, startTick, lapStartTick, recordingTicks, sumBefore, sumAfter] = KEPT.map((name) =>
      body.load(this.#kept[name]),
    );
    const ticks = elapsed(body, startTick, now);
    // Lanes may leave at different times. For a long visit it is worth finding out which are here, and since when.
    const shareLong = (): Share => {
      const lot = stopwatch.lot(body, arrivalTick, startTick);
      const cell = stopwatch.drawnCell(body, lot);
      const lanes = stopwatch.lanes(body, cell);
      const haveOthersLeft = body.test(Op.IEqual, cell.read(CellWord.election), lot);
      const sinceThen = elapsed(body, cell.read(CellWord.startTick), now);
      const share = stopwatch.shareOwn(
        body,
        lanes,
        body.select(haveOthersLeft, sinceThen, ticks),
        lanes.count(),
      );
      cell.write(CellWord.election, lot);
      cell.write(CellWord.startTick, stopwatch.read(body));
      return share;
    };
    charge(shareIfLong(body, ticks, laneCountOf(body, body.uint(Op.ISub, sumAfter, sumBefore)), shareLong));
    stopwatch.clearWork(body);

    const timeline = stopwatch.memory.cell(body, timelineNumber);
    const wholeTicks = elapsed(body, arrivalTick, stopwatch.read(body));
    timeline.write(CellWord.startTick, body.uint(Op.IAdd, lapStartTick, wholeTicks));
    timeline.write(
      CellWord.recordingTicks,
      body.uint(Op.IAdd, recordingTicks, body.uint(Op.ISub, wholeTicks, body.min(ticks, wholeTicks))),
    );
  }
}
