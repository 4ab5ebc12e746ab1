// How a stretch of a subgroup's time is divided among its lanes, and how a token holds a lane's part.

import type { Code, FunctionBuilder, Operand, Value } from "./builder.ts";
import { Op } from "./grammar.ts";
import type { Lanes } from "./lanes.ts";
import { LANE_BITS, TRAVERSAL_UNIT_TICKS } from "./ray-buffer.ts";

/** One lane's part of a lap, as floats. */
export interface Share {
  ticks: Value;
  /** How many lanes were at work, on average. */
  lanes: Value;
}

/** A shorter lap is split evenly, as telling its lanes apart would take about as long again. */
const LONG_LAP_TICKS = 8192;
/** A lane's work beyond the least in its subgroup is put on a scale of this many bits, so that two sums fit a word. */
const EXCESS_BITS = 5;
/** Work is compared as a float of this many bits, three of them mantissa. */
const WORK_BITS = 8;
const WORK_SHIFT = 20;
const WORK_BIAS = 127 << 3;

export function evenShare(code: Code, ticks: Value, laneCount: Value): Share {
  return { ticks: ratio(code, ticks, laneCount), lanes: code.real(laneCount) };
}

/** What `build` computes if the lap is long, and else its even share. */
export function shareIfLong(
  body: FunctionBuilder,
  ticks: Value,
  laneCount: Value,
  build: () => Share,
): Share {
  const { float } = body.editor;
  const paired = (share: Share): Value =>
    body.compute(Op.CompositeConstruct, body.editor.vector(float, 2), share.ticks, share.lanes);
  const isLong = body.test(Op.UGreaterThan, ticks, LONG_LAP_TICKS);
  const { id } = body.choose(isLong, () => paired(build()), paired(evenShare(body, ticks, laneCount)));
  const [own, lanes] = [0, 1].map((member) => body.emitValue(Op.CompositeExtract, float, id, member));
  return { ticks: own, lanes };
}

/**
 * The work that every lane did is split evenly. The rest of the lap goes to the lanes that did more, and most of it
 * to those that did most.
 */
export function shareByWork(code: Code, lanes: Lanes, ticks: Value, laneCount: Value, work: Value): Share {
  const [least, done, most] = workRange(code, lanes, work);
  const scale = 2 ** EXCESS_BITS - 1;
  const beyond = ratio(code, code.uint(Op.ISub, done, least), code.uint(Op.ISub, most, least));
  const excess = code.uint(Op.ConvertFToU, code.float(Op.FMul, beyond, code.real(scale + 0.5)));
  const weight = code.uint(Op.ShiftRightLogical, code.uint(Op.IMul, excess, excess), EXCESS_BITS);
  const [excessSum, weightSum] = lanes.sums([excess, EXCESS_BITS], [weight, EXCESS_BITS]);

  const common = ratio(code, least, most);
  const rest = code.float(Op.FSub, code.real(1), common);
  const blend = (ofCommon: Value, ofRest: Value): Value =>
    code.float(Op.FAdd, code.float(Op.FMul, common, ofCommon), code.float(Op.FMul, rest, ofRest));
  const part = blend(ratio(code, 1, laneCount), ratio(code, weight, code.max(weight, weightSum)));
  return {
    ticks: code.float(Op.FMul, code.real(ticks), part),
    lanes: blend(code.real(laneCount), ratio(code, excessSum, scale)),
  };
}

/** The ticks in a token's time of a shader, as a float. */
export function ticksIn(code: Code, time: Value): Value {
  return code.bitcast(code.editor.float, code.uint(Op.BitwiseAnd, time, ~(2 ** LANE_BITS - 1)));
}

/** A token's time of a shader that holds a share, added to an `earlier` time. */
export function timeWith(code: Code, share: Share, earlier?: Value): Value {
  let { ticks, lanes } = share;
  if (earlier) {
    ticks = code.float(Op.FAdd, ticksIn(code, earlier), share.ticks);
    const earlierLanes = code.real(code.uint(Op.IAdd, code.pack([earlier, LANE_BITS]), 1));
    const hasTicks = code.test(Op.FOrdGreaterThan, ticks, code.real(0));
    const weight = code.select(hasTicks, code.float(Op.FDiv, share.ticks, ticks), code.real(1));
    const step = code.float(Op.FMul, weight, code.float(Op.FSub, lanes, earlierLanes));
    lanes = code.float(Op.FAdd, earlierLanes, step);
  }
  const bits = code.uint(Op.IAdd, code.bitcast(code.editor.uint, ticks), 2 ** (LANE_BITS - 1));
  return code.pack(
    [code.uint(Op.ISub, code.max(rounded(code, lanes), 1), 1), LANE_BITS],
    [code.uint(Op.ShiftRightLogical, bits, LANE_BITS), 32 - LANE_BITS],
  );
}

/** What a share adds to a token's time of traversal. */
export function traversalStep(code: Code, { ticks }: Share): Value {
  const units = rounded(code, code.float(Op.FMul, ticks, code.real(1 / TRAVERSAL_UNIT_TICKS)));
  return code.uint(Op.ShiftLeftLogical, units, LANE_BITS);
}

export function rounded(code: Code, value: Value): Value {
  return code.uint(Op.ConvertFToU, code.float(Op.FAdd, value, code.real(0.5)));
}

/** The least work of the lanes, this lane's and the most, all rounded alike. */
function workRange(code: Code, lanes: Lanes, work: Value): Value[] {
  const { uint, float } = code.editor;
  const top = 2 ** WORK_BITS - 1;
  const exact = code.uint(Op.ShiftRightLogical, code.bitcast(uint, code.real(work)), WORK_SHIFT);
  const own = code.min(code.uint(Op.ISub, exact, WORK_BIAS), top);
  const [lack, most] = lanes.maxima([code.uint(Op.ISub, top, own), WORK_BITS], [own, WORK_BITS]);
  // Whatever another subgroup has done to a cell, no lane may get more than the lap.
  return [code.min(code.uint(Op.ISub, top, lack), own), own, code.max(most, own)].map((each) =>
    code.uint(
      Op.ConvertFToU,
      code.bitcast(float, code.uint(Op.ShiftLeftLogical, code.uint(Op.IAdd, each, WORK_BIAS), WORK_SHIFT)),
    ),
  );
}

/** The quotient of two unsigned integers as a float. A divisor of 0 counts as 1. */
function ratio(code: Code, dividend: Operand, divisor: Operand): Value {
  return code.float(Op.FDiv, code.real(dividend), code.real(code.max(divisor, 1)));
}
