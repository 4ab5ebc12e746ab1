// Markers are what the driver says about its commands. They travel as 32-bit words written to two registers.
import { bytesOf, decodeCString } from "../../../model/bytes.ts";
import { encodeChars, roundUp } from "../layout.ts";

type FieldBits = readonly [word: number, first: number, count: number];

const MARKERS = {
  event: {
    code: 0,
    wordCount: 3,
    fields: {
      type: [0, 7, 24],
      hasSize: [0, 31, 1],
      commandBuffer: [1, 0, 20],
      command: [2, 0, 32],
      x: [3, 0, 32],
      y: [4, 0, 32],
      z: [5, 0, 32],
    },
  },
  commandBufferStart: {
    code: 1,
    wordCount: 4,
    fields: { commandBuffer: [0, 7, 20], queueFamily: [0, 27, 5], queueFlags: [3, 0, 32] },
  },
  commandBufferEnd: { code: 2, wordCount: 3, fields: { commandBuffer: [0, 7, 20] } },
  barrierStart: { code: 3, wordCount: 2, fields: {} },
  barrierEnd: { code: 4, wordCount: 2, fields: {} },
  label: { code: 5, wordCount: 2, fields: { operation: [0, 12, 8], textBytes: [1, 0, 32] } },
  call: { code: 6, wordCount: 1, fields: { call: [0, 7, 20], isEnd: [0, 27, 1] } },
  present: { code: 8, wordCount: 1, fields: {} },
  layoutTransition: { code: 9, wordCount: 2, fields: {} },
  bind: {
    code: 12,
    wordCount: 3,
    fields: { bindPoint: [0, 7, 1], commandBuffer: [0, 8, 20], hashLow: [1, 0, 32], hashHigh: [2, 0, 32] },
  },
} as const satisfies Record<string, { code: number; wordCount: number; fields: Record<string, FieldBits> }>;

type Kind = keyof typeof MARKERS;

/** A field that is absent is 0 in the stream. */
export type Marker = {
  [Of in Kind]: { kind: Of; text?: string } & { [Name in keyof (typeof MARKERS)[Of]["fields"]]?: number };
}[Kind];

export const LabelOperation = { insert: 0, pop: 1, push: 2 } as const;
export const BindPoint = { graphics: 0, compute: 1 } as const;
export const DISPATCH_CALL = 10;
/** Vulkan's queue flags, by the kind of queue. */
export const QUEUE_FLAGS = { graphics: 7, compute: 6, transfer: 4 } as const;

export const EventType = { dispatch: 6, rays: 30, build: 32, copy: 34 } as const;
/** Added to the type of a trace event whose pipeline's functions were compiled one by one. */
export const SEPARATE_FUNCTIONS = 0x800000;

export type EventKind = "rays" | "compute" | "build" | "copy" | "draw" | "other";

const EVENT_RANGES: [first: number, last: number, kind: EventKind][] = [
  [0, 5, "draw"],
  [6, 7, "compute"],
  [27, 28, "draw"],
  [30, 31, "rays"],
  [32, 33, "build"],
  [34, 36, "copy"],
  [41, 45, "draw"],
];

export function eventKind(flaggedType: number, hasSize: boolean): EventKind {
  const type = flaggedType & ~SEPARATE_FUNCTIONS;
  const kind = EVENT_RANGES.find(([first, last]) => type >= first && type <= last)?.[2] ?? "other";
  // Only a dispatch has a size, whatever type its writer gave it.
  return hasSize && (kind === "draw" || kind === "other") ? "compute" : kind;
}

/** RADV marks a build not by an event, but by a label of this name around its dispatches. */
export const BUILD_LABEL = "vkCmdBuildAccelerationStructuresKHR";

const MAX_TEXT_BYTES = 4096;
const WRITTEN_TEXT_BYTES = 1024;
const SIZE_WORDS = 3;
const KINDS_BY_CODE = new Map(
  Object.entries(MARKERS).map(([kind, { code }]) => [code as number, kind as Kind]),
);

function fieldsOf(kind: Kind): [string, FieldBits][] {
  return Object.entries(MARKERS[kind].fields);
}

function fieldOf(words: readonly number[], [word, first, count]: FieldBits): number {
  return (words[word] << (32 - first - count)) >>> (32 - count);
}

/** The length of the marker that `words` open, as far as they tell; `undefined` where they open none. */
function wordCountOf(kind: Kind, words: readonly number[]): number | undefined {
  const { wordCount } = MARKERS[kind];
  if (kind === "event") return wordCount + SIZE_WORDS * fieldOf(words, MARKERS.event.fields.hasSize);
  if (kind !== "label") return wordCount;
  if (fieldOf(words, MARKERS.label.fields.operation) === LabelOperation.pop) return 1;
  const textBytes = fieldOf(words, MARKERS.label.fields.textBytes);
  return textBytes > MAX_TEXT_BYTES ? undefined : wordCount + Math.ceil(textBytes / 4);
}

/** Puts together the markers of one hardware queue. */
export class MarkerAssembler {
  /** Words that belonged to no marker of a known kind. */
  strayWordCount = 0;
  #words: number[] = [];

  /** Returns the marker that this word completes. */
  add(word: number, mayOpen: boolean): Marker | undefined {
    const words = this.#words;
    words.push(word);
    const kind = KINDS_BY_CODE.get(words[0] & 0xf);
    const wordCount = kind && (mayOpen || words.length > 1) ? wordCountOf(kind, words) : undefined;
    if (kind === undefined || wordCount === undefined) {
      this.discard();
      return undefined;
    }
    if (words.length < wordCount) return undefined;
    this.#words = [];
    const marker: Record<string, string | number> = { kind };
    for (const [name, bits] of fieldsOf(kind)) if (bits[0] < wordCount) marker[name] = fieldOf(words, bits);
    if (kind === "label") marker.text = decodeCString(bytesOf(Uint32Array.from(words.slice(2))));
    return marker as Marker;
  }

  /** Drops a marker that is only partly there. */
  discard(): void {
    this.strayWordCount += this.#words.length;
    this.#words = [];
  }
}

export function encodeMarker(marker: Marker): number[] {
  const text = encodeChars(marker.text ?? "", WRITTEN_TEXT_BYTES);
  const textWords = new Uint32Array(roundUp(text.length, 4) / 4);
  bytesOf(textWords).set(text);
  const values: Record<string, unknown> = { ...marker, textBytes: textWords.byteLength };
  const words: number[] = [MARKERS[marker.kind].code, 0, 0, 0, 0, 0];
  for (const [name, [word, first, count]] of fieldsOf(marker.kind)) {
    words[word] += (Number(values[name] ?? 0) % 2 ** count) * 2 ** first;
  }
  if (marker.kind === "label") words.splice(2, words.length, ...textWords);
  return words.slice(0, wordCountOf(marker.kind, words));
}
