// Names: string tables, which also label structures, and the debug markers of each command buffer.

import { bytesOf, concatBytes, decodeCString, viewOf } from "../../model/bytes.ts";
import { hex64 } from "../../model/common.ts";
import type { RdfFile } from "../rdf/file.ts";
import type { RdfWriter } from "../rdf/writer.ts";
import { addressKey, ChunkName } from "./chunks.ts";

const STRUCTURE_LABEL = /^RRA_AS:(0x[0-9a-fA-F]{1,16}|\d{1,20}):(.+)$/s;
const Operation = { push: 1, pop: 2 } as const;
const MAX_TEXT_BYTES = 4096;
const MAX_CHUNK_BYTES = 32 << 20;
const MAX_NESTED_MARKERS = 64;
const TABLE_ID = 1;

/** A moment in a command buffer: after so many operations on its stack of markers. */
export interface MarkerPlace {
  commandBuffer: number;
  operationCount: number;
}

export interface Labels {
  /** By `addressKey`. */
  structures: Map<bigint, string>;
  markerAt(place: MarkerPlace): string | undefined;
}

function wordsOf(bytes: Uint8Array): number[] {
  const view = viewOf(bytes);
  return Array.from({ length: bytes.length >> 2 }, (_, word) => view.getUint32(word * 4, true));
}

/** Offsets may overlap, so the text is held to the length of the table. */
function readStrings(data: Uint8Array, count: number): string[] {
  const byOffset = new Map<number, string>();
  let roomBytes = data.length;
  return wordsOf(data.subarray(0, count * 4)).map((offset) => {
    const known = byOffset.get(offset);
    if (known !== undefined || roomBytes <= 0) return known ?? "";
    const text = decodeCString(data.subarray(offset, offset + MAX_TEXT_BYTES));
    roomBytes -= text.length + 4;
    byOffset.set(offset, text);
    return text;
  });
}

export async function readLabels(file: RdfFile): Promise<Labels> {
  const tables = new Map<number, string[]>();
  const structures = new Map<bigint, string>();
  for (const chunk of file.named(ChunkName.strings)) {
    const [id, count = 0] = wordsOf(await file.header(chunk));
    const data = await file.data(chunk, MAX_CHUNK_BYTES);
    const strings = readStrings(data, count);
    tables.set(id, strings);
    for (const string of strings) {
      const [, address, name] = STRUCTURE_LABEL.exec(string) ?? [];
      if (name) structures.set(addressKey(BigInt(address)), name);
    }
  }
  const histories = new Map<number, { strings: string[]; operations: number[] }>();
  for (const chunk of file.named(ChunkName.markers)) {
    const [commandBuffer, table] = wordsOf(await file.header(chunk));
    histories.set(commandBuffer, {
      strings: tables.get(table) ?? [],
      operations: wordsOf(await file.data(chunk, MAX_CHUNK_BYTES)),
    });
  }
  return {
    structures,
    markerAt({ commandBuffer, operationCount }) {
      const { strings = [], operations = [] } = histories.get(commandBuffer) ?? {};
      const stack: string[] = [];
      for (const operation of operations.slice(0, operationCount)) {
        if ((operation & 3) === Operation.push) stack.push(strings[(operation >>> 2) - 1] ?? "");
        else if ((operation & 3) === Operation.pop) stack.pop();
      }
      return stack.slice(0, MAX_NESTED_MARKERS).join("/") || undefined;
    },
  };
}

/** Gathers names, and gives each different dispatch label a command buffer with that one marker. */
export class LabelWriter {
  readonly #strings: string[] = [];
  /** The values count strings from 1, and double as the numbers of the command buffers. */
  readonly #markers = new Map<string, number>();

  nameStructure(address: bigint, name: string): void {
    this.#strings.push(`RRA_AS:${hex64(address)}:${name}`);
  }

  placeMarker(label: string | undefined): MarkerPlace {
    if (!label) return { commandBuffer: 0, operationCount: 0 };
    const commandBuffer = this.#markers.get(label) ?? this.#strings.push(label);
    this.#markers.set(label, commandBuffer);
    return { commandBuffer, operationCount: 1 };
  }

  write(file: RdfWriter): void {
    if (this.#strings.length === 0) return;
    const texts = this.#strings.map((string) => new TextEncoder().encode(`${string}\0`));
    const offsets = new Uint32Array(texts.length).fill(texts.length * 4);
    for (let index = 1; index < texts.length; index++)
      offsets[index] = offsets[index - 1] + texts[index - 1].length;
    const words = (...values: number[]): Uint8Array => bytesOf(Uint32Array.from(values));
    file.add(ChunkName.strings, 1, concatBytes([bytesOf(offsets), ...texts]), words(TABLE_ID, texts.length));
    for (const number of this.#markers.values()) {
      file.add(ChunkName.markers, 1, words((number << 2) | Operation.push), words(number, TABLE_ID, 1));
    }
  }
}
