import type { Instruction } from "./binary.ts";
import type { Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { raySites } from "./effects.ts";
import { HandleTokens } from "./handle-tokens.ts";
import { TAG_FIELD_LIMIT } from "./ray-buffer.ts";
import { RayMemory } from "./ray-memory.ts";
import { Stopwatch } from "./stopwatch.ts";
import { TlasWords } from "./tlas-words.ts";

/** A shader begins a launch, ends a ray, decides on a candidate for a hit, or is called by another. */
export type Role = "launch" | "rayEnd" | "candidate" | "callable";

const ROLES: Record<string, Role> = {
  "closest-hit": "rayEnd",
  miss: "rayEnd",
  "any-hit": "candidate",
  intersection: "candidate",
  callable: "callable",
};

/** The state of one shader's rewriting. */
export class Rewrite {
  readonly editor: Editor;
  readonly role: Role;
  /** Whether it is a stage of a ray tracing pipeline, whose launches have slots. */
  readonly hasSlot: boolean;
  readonly memory: RayMemory;
  readonly tlasWords: TlasWords;
  /** Absent on a device without a clock. */
  readonly stopwatch: Stopwatch | undefined;
  /** Whether its probes are long enough to slow dormant frames. */
  readonly wantsTwin: boolean;
  /** The constant that names the shader in tokens. */
  readonly tag: Value;
  /**
   * A variable that is 0 where the invocation records nothing, and else the `lane` of its log entries. Each variable that
   * outlives a trace costs time, also while dormant.
   */
  readonly lane: Value;
  /** In a called shader, a variable with the number of the token that it runs for. */
  readonly served: Value;
  /** By name. */
  readonly sharedProbes = new Map<string, Value>();
  readonly #siteNumbers: Map<Instruction, number>;
  #handleTokens: HandleTokens | undefined;

  constructor(editor: Editor, controlAddress: bigint, { isTimed = false, allowTwin = true }) {
    const { entry } = editor;
    this.editor = editor;
    this.role = ROLES[entry.kind] ?? "launch";
    this.hasSlot = entry.kind !== "compute" && entry.kind !== "fragment";
    this.memory = new RayMemory(editor, controlAddress, this.hasSlot);
    this.tlasWords = new TlasWords(editor);
    this.stopwatch = isTimed ? new Stopwatch(editor, this.memory) : undefined;
    this.wantsTwin = allowTwin && this.hasSlot && (isTimed || this.role === "launch");
    this.tag = editor.newWord();
    this.lane = editor.privateWord("lane");
    this.served = editor.privateWord("served");
    this.#siteNumbers = new Map(
      raySites(entry).map((site, index) => [site, Math.min(index, TAG_FIELD_LIMIT)]),
    );
  }

  get handleTokens(): HandleTokens {
    this.#handleTokens ??= new HandleTokens(this.editor);
    return this.#handleTokens;
  }

  siteNumber(site: Instruction): number {
    return this.#siteNumbers.get(site) ?? TAG_FIELD_LIMIT;
  }
}
