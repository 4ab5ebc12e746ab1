// Cuts a trace into packets. A system trace can be gigabytes, so it is read through a window.
import { type ByteSource, bytesSource } from "../../model/bytes.ts";
import type { WarningLog } from "../../model/warnings.ts";
import { type Compression, unpack } from "../unpack.ts";
import { MalformedMessage, Message } from "./protobuf.ts";
import { PacketField } from "./schema.ts";

/** Field 1, length-delimited. */
const PACKET_TAG = 0x0a;
const MAX_HEADER_BYTES = 6;
const WINDOW_BYTES = 4 << 20;
/** Also the most that a compressed packet may unpack to. Perfetto's own writers stay under 512 KiB packed. */
const MAX_PACKET_BYTES = 64 << 20;

/** With one packet's worth on top, the most that a trace may unpack to. */
const MAX_EXPANSION = 100;

const COMPRESSED_FIELDS = [
  [PacketField.compressedPackets, "deflate"],
  [PacketField.zstdCompressedPackets, "zstd"],
] as const;

/** Where the content of the packet at `at` starts and ends, which may be past the end of `bytes`. */
function packetBounds(bytes: Uint8Array, at: number): { start: number; end: number } | undefined {
  if (bytes[at] !== PACKET_TAG) return undefined;
  let length = 0;
  for (let index = 1; index < MAX_HEADER_BYTES && at + index < bytes.length; index++) {
    length += (bytes[at + index] & 0x7f) * 128 ** (index - 1);
    const start = at + index + 1;
    if (bytes[at + index] < 0x80)
      return length <= MAX_PACKET_BYTES ? { start, end: start + length } : undefined;
  }
  return undefined;
}

/** Runs `use`, and tells whether the messages that it decoded were sound. */
function decodes(use: () => unknown): boolean {
  try {
    use();
    return true;
  } catch (error) {
    if (error instanceof MalformedMessage) return false;
    throw error;
  }
}

/** Whether a sound packet lies at `at`, with the start of another or the end of `bytes` behind it. */
function isPacketAt(bytes: Uint8Array, at: number): boolean {
  const bounds = packetBounds(bytes, at);
  if (!bounds || bounds.end === bounds.start || bounds.end > bytes.length) return false;
  const followed = bounds.end === bytes.length || bytes[bounds.end] === PACKET_TAG;
  return followed && decodes(() => new Message(bytes.subarray(bounds.start, bounds.end)));
}

/** A trace has no magic number, and its tag is a line feed: text that starts with an empty line must not pass. */
export function looksLikeTrace(head: Uint8Array): boolean {
  return isPacketAt(head, 0) && head.subarray(0, 4096).some((byte) => byte < 0x09);
}

/** Calls `use` for each packet that can be read, and warns of the rest. `use` may throw `MalformedMessage`. */
export async function forEachPacket(
  source: ByteSource,
  warnings: WarningLog,
  use: (packet: Message, offset: number) => void,
  packedAt?: number,
): Promise<void> {
  const warn = (offset: number, fault: string): void =>
    warnings.add(
      "trace-damaged",
      `At offset ${packedAt ?? offset}, ${fault}. Copy or record the trace again.`,
    );
  let window: Uint8Array = new Uint8Array();
  let windowOffset = 0;
  // Compressed packets do not nest.
  let inflatableBytes = packedAt === undefined ? MAX_PACKET_BYTES + source.sizeBytes * MAX_EXPANSION : 0;
  const isLoaded = (end: number): boolean => Math.min(end, source.sizeBytes) <= windowOffset + window.length;
  const load = async (offset: number, lengthBytes: number): Promise<void> => {
    window = await source.read(offset, Math.max(lengthBytes, WINDOW_BYTES));
    windowOffset = offset;
  };

  for (let offset = 0; offset < source.sizeBytes; ) {
    if (!isLoaded(offset + MAX_HEADER_BYTES)) await load(offset, 0);
    const bounds = packetBounds(window, offset - windowOffset);
    const [start, end] = bounds ? [windowOffset + bounds.start, windowOffset + bounds.end] : [0, Infinity];
    if (end <= source.sizeBytes && !isLoaded(end)) await load(offset, end - offset);
    let packed: [Uint8Array, Compression][] = [];
    const sound =
      end <= source.sizeBytes &&
      decodes(() => {
        const packet = new Message(window.subarray(start - windowOffset, end - windowOffset));
        packed = COMPRESSED_FIELDS.flatMap(([field, compression]) =>
          packet.allBytes(field).map((bytes): [Uint8Array, Compression] => [bytes, compression]),
        );
        use(packet, packedAt ?? offset);
      });
    for (const [bytes, compression] of packed) {
      const unpacked = inflatableBytes > 0 ? await unpack(bytes, compression, MAX_PACKET_BYTES) : undefined;
      const inner = unpacked?.fault ? undefined : unpacked?.bytes;
      inflatableBytes -= inner?.length ?? bytes.length * MAX_EXPANSION;
      if (inner) await forEachPacket(bytesSource(inner), warnings, use, offset);
      else warn(offset, "compressed packets are damaged or too large, and were left out");
    }
    if (sound) {
      offset = end;
      continue;
    }
    if (!isLoaded(offset + WINDOW_BYTES / 2)) await load(offset, 0);
    const next = windowOffset + nextPacket(window, offset - windowOffset + 1);
    warn(offset, `${next - offset} bytes are cut short or are no packet, and were left out`);
    offset = next;
  }
}

/** Finds the way back after damage: the first place from `from` with two sound packets in a row, or the last one. */
function nextPacket(bytes: Uint8Array, from: number): number {
  for (let at = bytes.indexOf(PACKET_TAG, from); at >= 0; at = bytes.indexOf(PACKET_TAG, at + 1)) {
    const end = packetBounds(bytes, at)?.end ?? Infinity;
    // Trying long candidates at every byte would take quadratic time.
    if (end - at > 4096 || !isPacketAt(bytes, at)) continue;
    if (end === bytes.length || isPacketAt(bytes, end)) return at;
  }
  return Math.max(bytes.length, from);
}
