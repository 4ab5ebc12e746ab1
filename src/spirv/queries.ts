// Ray queries. Each stays within one invocation, so its token number is kept there and needs no slot.

import { type Id, type Instruction, malformed } from "./binary.ts";
import type { FunctionBuilder, Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { BuiltIn, CandidateType, Capability, CommittedType, Op, RayQueryIntersection } from "./grammar.ts";
import { QueryTokens } from "./query-tokens.ts";
import { CallShift } from "./ray-memory.ts";
import { addStartFunction, callStartFunction, parentNumber, type Rewrite } from "./ray-start.ts";

/** The kinds that a ray tracing pipeline reports for triangles. */
const HitKind = { frontFace: 0xfe, backFace: 0xff, generated: 0 } as const;

export function recordQueries(rewrite: Rewrite): void {
  const { editor } = rewrite;
  const tokens = new QueryTokens(editor);
  const start = addQueryStart(rewrite);
  for (const site of editor.entry.instructions) {
    if (site.op === Op.RayQueryInitializeKHR) {
      const [query, tlas, flags, cullMask, ...geometry] = site.operands;
      const tokenNumber = callStartFunction(rewrite, start, site, { tlas, flags, cullMask, geometry });
      const code = editor.before(site);
      code.store(tokens.numberOf(query, code), tokenNumber);
    } else if (site.op === Op.RayQueryProceedKHR) {
      recordStep(rewrite, tokens, site, site.operands[2], editor.value(site.operands[1]));
    } else if (site.op === Op.RayQueryTerminateKHR) {
      recordStep(rewrite, tokens, site, site.operands[0], editor.constant(Op.ConstantFalse, editor.bool));
    }
  }
}

function addQueryStart(rewrite: Rewrite): Value {
  const { editor, memory } = rewrite;
  return addStartFunction(editor, "startQuery", editor.uint, (body, ray) => {
    const buffer = memory.open(body);
    // A helper invocation's atomics return undefined values.
    if (editor.entry.kind === "fragment") body.leaveIf(isHelperInvocation(body));
    const launch = launchOf(body);
    memory.requireSampled(body, buffer, launch);
    const tokenNumber = memory.takeTokenNumber(body);
    const token = memory.token(body, buffer, tokenNumber);
    memory.writeRay(body, token, { ...ray, launch, parent: parentNumber(rewrite, body) }, "query");
    return tokenNumber;
  });
}

function isHelperInvocation(body: FunctionBuilder): Value {
  const { module, bool } = body.editor;
  // The built-in need not notice a demotion.
  if (module.hasCapability(Capability.DemoteToHelperInvocation)) return body.test(Op.IsHelperInvocationEXT);
  return body.loadBuiltIn(BuiltIn.HelperInvocation, bool);
}

function launchOf(body: FunctionBuilder): Value {
  const { editor } = body;
  if (editor.entry.kind === "fragment") {
    const { id } = body.loadBuiltIn(BuiltIn.FragCoord, editor.vector(editor.float, 4));
    const position = body.emitValue(Op.VectorShuffle, editor.vector(editor.float, 2), id, id, 0, 1);
    return body.uvec(3, body.compute(Op.ConvertFToU, editor.uvec(2), position), 0);
  }
  return body.loadBuiltIn(
    editor.entry.kind === "compute" ? BuiltIn.GlobalInvocationId : BuiltIn.LaunchIdKHR,
    editor.uvec(3),
  );
}

/** After `site`, counts the query's candidate if it has one, and else writes its outcome. */
function recordStep(
  rewrite: Rewrite,
  tokens: QueryTokens,
  site: Instruction,
  query: Id,
  hasCandidate: Value,
): void {
  const { editor, memory } = rewrite;
  const { module } = editor;
  // Only a whole variable may be passed to a function, so the function repeats the way from there to the query.
  const { root, indices } = accessPath(editor, query);
  const isLocal = module.owner(root.id) !== undefined;
  const passed = isLocal ? [...indices, root] : indices;
  const parameters = [editor.uint, editor.bool, ...passed.map(({ type }) => type)];

  const step = editor.addFunction(
    "stepQuery",
    editor.void,
    parameters,
    (body, tokenNumber, proceeding, ...path) => {
      body.leaveIf(body.test(Op.IEqual, tokenNumber, 0));
      const token = memory.token(body, memory.open(body), tokenNumber);
      const base = isLocal ? path[indices.length] : root;
      const pointer =
        indices.length === 0
          ? base
          : body.compute(Op.AccessChain, module.typeOf(query), base, ...path.slice(0, indices.length));
      body.leaveIf(proceeding, () => {
        const type = body.uint(Op.RayQueryGetIntersectionTypeKHR, pointer, RayQueryIntersection.Candidate);
        const isTriangle = body.test(Op.IEqual, type, CandidateType.Triangle);
        memory.countCall(
          body,
          token,
          body.uint(Op.Select, isTriangle, CallShift.anyHit, CallShift.intersection),
        );
      });
      writeCommitted(rewrite, body, token, pointer);
    },
  );
  const code = editor.after(site);
  code.call(step, code.load(tokens.numberOf(query, code)), hasCandidate, ...passed);
}

function writeCommitted(
  { editor, memory }: Rewrite,
  body: FunctionBuilder,
  token: Value,
  query: Value,
): void {
  const committed = (op: number, type: Id = editor.uint): Value =>
    body.compute(op, type, query, RayQueryIntersection.Committed);
  const type = committed(Op.RayQueryGetIntersectionTypeKHR);
  body.leaveIf(body.test(Op.IEqual, type, CommittedType.None), () => memory.writeMiss(body, token, "query"));

  const hit = {
    t: committed(Op.RayQueryGetIntersectionTKHR, editor.float),
    primitive: committed(Op.RayQueryGetIntersectionPrimitiveIndexKHR),
    instance: committed(Op.RayQueryGetIntersectionInstanceIdKHR),
    geometry: committed(Op.RayQueryGetIntersectionGeometryIndexKHR),
  };
  // Only a triangle may be asked which way it faces.
  body.leaveIf(body.test(Op.IEqual, type, CommittedType.Triangle), () => {
    const isFront = committed(Op.RayQueryGetIntersectionFrontFaceKHR, editor.bool);
    const kind = body.uint(Op.Select, isFront, HitKind.frontFace, HitKind.backFace);
    memory.writeHit(body, token, { ...hit, kind }, "query");
  });
  memory.writeHit(body, token, { ...hit, kind: editor.words(HitKind.generated) }, "query");
}

/** The variable or parameter that a pointer leads into, and the indices on the way. */
function accessPath(editor: Editor, pointer: Id): { root: Value; indices: Value[] } {
  const visited = new Set<Id>();
  let indices: Value[] = [];
  for (let id = pointer; !visited.has(id); ) {
    visited.add(id);
    const { op, operands } = editor.module.definition(id);
    if (op !== Op.AccessChain && op !== Op.InBoundsAccessChain && op !== Op.CopyObject)
      return { root: editor.value(id), indices };
    indices = [...operands.slice(3).map((index) => editor.value(index)), ...indices];
    id = operands[2];
  }
  throw malformed(`pointer %${pointer} is derived from itself`);
}
