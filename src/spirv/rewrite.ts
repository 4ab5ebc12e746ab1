import type { Instruction } from "./binary.ts";
import type { Value } from "./builder.ts";
import type { Editor } from "./editor.ts";
import { callsOut, raySites } from "./effects.ts";
import { HandleTokens } from "./handle-tokens.ts";
import { TAG_FIELD_LIMIT } from "./ray-buffer.ts";
import { RayMemory } from "./ray-memory.ts";
import { type ClockOptions, Stopwatch } from "./stopwatch.ts";
import { TlasWords } from "./tlas-words.ts";
import { Visit } from "./visit.ts";

/** A shader begins a launch, ends a ray, or runs on behalf of one in between. */
export type Role = "launch" | "ray-end" | "inner";

const ROLES: Record<string, Role> = {
  raygen: "launch",
  compute: "launch",
  fragment: "launch",
  "closest-hit": "ray-end",
  miss: "ray-end",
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
  /** Only for a leaf with a clock. */
  readonly visit: Visit | undefined;
  /** Whether it is a called shader that calls nothing itself. */
  readonly isLeaf: boolean;
  /** The constant that names the shader in tokens. */
  readonly tag: Value;
  /**
   * A variable that is 0 while recording is dormant. Else it holds a set bit, one for whether the resolution scale keeps
   * the launch, and the number of the timeline. Each variable that outlives a trace costs time, also while dormant.
   */
  readonly state: Value;
  /** A variable with the number of the token that takes the shader's own time. It is the parent of further rays too. */
  readonly owner: Value;
  /** In a leaf, a variable with that token's address. */
  readonly ownerAddress: Value;
  /** A variable with that token's time of this shader, which spares a load. */
  readonly ownTime: Value;
  /** By name. */
  readonly sharedProbes = new Map<string, Value>();
  readonly #siteNumbers: Map<Instruction, number>;
  #handleTokens: HandleTokens | undefined;

  constructor(editor: Editor, controlAddress: bigint, clock: ClockOptions | undefined) {
    const { entry } = editor;
    this.editor = editor;
    this.role = ROLES[entry.kind] ?? "inner";
    this.hasSlot = entry.kind !== "compute" && entry.kind !== "fragment";
    this.memory = new RayMemory(editor, controlAddress, this.hasSlot);
    this.tlasWords = new TlasWords(editor);
    this.stopwatch = clock && new Stopwatch(editor, this.memory, clock);
    this.isLeaf = this.role !== "launch" && !callsOut(entry);
    this.visit = this.isLeaf && this.stopwatch ? new Visit(editor, this.stopwatch) : undefined;
    this.tag = editor.newWord();
    this.state = editor.privateWord("state");
    this.owner = editor.privateWord("owner");
    this.ownerAddress = editor.privateVariable("ownerAddress", editor.uvec(2), editor.words(0, 0));
    this.ownTime = editor.privateWord("ownTime");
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
