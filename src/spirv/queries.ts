// Ray queries. Each stays within one invocation, so its token number is kept there and needs no slot.

import type { Id, Instruction } from "./binary.ts";
import type { FunctionBuilder, Value } from "./builder.ts";
import { CandidateType, CommittedType, Op, RayQueryIntersection } from "./grammar.ts";
import { handlePath } from "./handle-tokens.ts";
import { addProbe, after, tokenNumberIn } from "./probes.ts";
import { TokenWord } from "./ray-buffer.ts";
import type { RayMemory } from "./ray-memory.ts";
import { startRay } from "./ray-start.ts";
import type { Rewrite } from "./rewrite.ts";
import { pauseProbe } from "./traces.ts";

/** The kinds that a ray tracing pipeline reports for triangles. */
const HitKind = { frontFace: 0xfe, backFace: 0xff, generated: 0 } as const;

export function recordQueries(rewrite: Rewrite): void {
  const { editor } = rewrite;
  for (const site of editor.entry.instructions) {
    if (site.op === Op.RayQueryInitializeKHR) {
      const [query, tlas, flags, cullMask, ...geometry] = site.operands;
      const ray = startRay(rewrite, site, { tlas, flags, cullMask, geometry });
      const code = editor.before(site);
      code.store(rewrite.handleTokens.rayOf(query, code), ray);
    } else if (site.op === Op.RayQueryProceedKHR) {
      recordStep(rewrite, site, site.operands[2], editor.value(site.operands[1]));
    } else if (site.op === Op.RayQueryTerminateKHR) {
      recordStep(rewrite, site, site.operands[0], editor.constant(Op.ConstantFalse, editor.bool));
    }
  }
}

/** Times `site` as traversal. After it, counts the query's candidate if it has one, and else writes its outcome. */
function recordStep(rewrite: Rewrite, site: Instruction, query: Id, hasCandidate: Value): void {
  const { editor, memory, handleTokens } = rewrite;
  const { passed, pointer } = handlePath(editor, query);
  const parameters = [editor.uint, editor.bool, ...passed.map(({ type }) => type)];
  const step = addProbe(rewrite, "stepQuery", editor.void, parameters, (probe, ray, proceeding, ...path) => {
    const { body } = probe;
    probe.resume(() =>
      memory.withToken(body, tokenNumberIn(body, ray), (token) => {
        const handle = pointer(body, path);
        body.either(
          proceeding,
          () => countCandidate(memory, body, token, handle),
          () => writeCommitted(memory, body, token, handle),
        );
      }),
    );
  });
  const code = editor.before(site);
  const ray = code.load(handleTokens.rayOf(query, code));
  if (rewrite.stopwatch) code.call(pauseProbe(rewrite), ray);
  after(rewrite, site).call(step, ray, hasCandidate, ...passed);
}

function countCandidate(memory: RayMemory, body: FunctionBuilder, token: Value, query: Value): void {
  const type = body.uint(Op.RayQueryGetIntersectionTypeKHR, query, RayQueryIntersection.Candidate);
  body.either(
    body.test(Op.IEqual, type, CandidateType.Triangle),
    () => memory.addToWord(body, token, TokenWord.anyHitCount, 1),
    () => memory.addToWord(body, token, TokenWord.intersectionCount, 1),
  );
}

function writeCommitted(memory: RayMemory, body: FunctionBuilder, token: Value, query: Value): void {
  const { editor } = body;
  const committed = (op: number, type: Id = editor.uint): Value =>
    body.compute(op, type, query, RayQueryIntersection.Committed);
  const type = committed(Op.RayQueryGetIntersectionTypeKHR);
  body.when(body.test(Op.IEqual, type, CommittedType.None), () => memory.writeMiss(body, token));
  body.when(body.test(Op.INotEqual, type, CommittedType.None), () => {
    // Only a triangle may be asked which way it faces.
    const facing = (): Value =>
      body.select(
        committed(Op.RayQueryGetIntersectionFrontFaceKHR, editor.bool),
        HitKind.frontFace,
        HitKind.backFace,
      );
    const hit = {
      t: committed(Op.RayQueryGetIntersectionTKHR, editor.float),
      primitive: committed(Op.RayQueryGetIntersectionPrimitiveIndexKHR),
      instance: committed(Op.RayQueryGetIntersectionInstanceIdKHR),
      geometry: committed(Op.RayQueryGetIntersectionGeometryIndexKHR),
      kind: body.choose(body.test(Op.IEqual, type, CommittedType.Triangle), facing, HitKind.generated),
    };
    memory.writeHit(body, token, hit);
  });
}
