import { halfValues } from "../../model/halves.ts";

/** How to read a vertex of one VkFormat. A component that the format lacks is 0. */
export interface VertexFormat {
  name: string;
  sizeBytes: number;
  component(view: DataView, vertexOffset: number, axis: number): number;
}

type Read = (view: DataView, offset: number) => number;

const unsigned8: Read = (view, at) => view.getUint8(at);
const signed8: Read = (view, at) => view.getInt8(at);
const unsigned16: Read = (view, at) => view.getUint16(at, true);
const signed16: Read = (view, at) => view.getInt16(at, true);

/** The kinds of one bit width, in the order in which VkFormat numbers them. Integer kinds are no positions. */
function fixedPointKinds(bits: number, unsigned: Read, signed: Read): [string, Read][] {
  return [
    ["UNORM", (view, at) => unsigned(view, at) / (2 ** bits - 1)],
    ["SNORM", (view, at) => Math.max(-1, signed(view, at) / (2 ** (bits - 1) - 1))],
    ["USCALED", unsigned],
    ["SSCALED", signed],
  ];
}

function plainFormat(components: number, bits: number, kind: string, read: Read): VertexFormat {
  const channels = [..."RGBA".slice(0, components)].map((channel) => channel + bits).join("");
  return {
    name: `${channels}_${kind}`,
    sizeBytes: (components * bits) / 8,
    component: (view, offset, axis) => (axis < components ? read(view, offset + (axis * bits) / 8) : 0),
  };
}

const FORMATS = new Map<number, VertexFormat>();

// Each row is a component count, then the VkFormat of its 8-bit UNORM, 16-bit UNORM, and 16, 32 and 64-bit SFLOAT.
for (const [components, unorm8, unorm16, half, single, double] of [
  [2, 16, 77, 83, 103, 115],
  [3, 23, 84, 90, 106, 118],
  [4, 37, 91, 97, 109, 121],
]) {
  for (const [step, kind] of fixedPointKinds(8, unsigned8, signed8).entries())
    FORMATS.set(unorm8 + step, plainFormat(components, 8, ...kind));
  for (const [step, kind] of fixedPointKinds(16, unsigned16, signed16).entries())
    FORMATS.set(unorm16 + step, plainFormat(components, 16, ...kind));
  FORMATS.set(
    half,
    plainFormat(components, 16, "SFLOAT", (view, at) => halfValues()[unsigned16(view, at)]),
  );
  FORMATS.set(
    single,
    plainFormat(components, 32, "SFLOAT", (view, at) => view.getFloat32(at, true)),
  );
  FORMATS.set(
    double,
    plainFormat(components, 64, "SFLOAT", (view, at) => view.getFloat64(at, true)),
  );
}

FORMATS.set(64, {
  name: "A2B10G10R10_UNORM_PACK32",
  sizeBytes: 4,
  component: (view, offset, axis) => ((view.getUint32(offset, true) >>> (axis * 10)) & 0x3ff) / 0x3ff,
});

export function vertexFormat(vulkanFormat: number): VertexFormat | undefined {
  return FORMATS.get(vulkanFormat);
}

/** The layer must know how much of a vertex to copy. */
export function vertexFormatSizes(): { format: number; sizeBytes: number }[] {
  return [...FORMATS].map(([format, { sizeBytes }]) => ({ format, sizeBytes }));
}
