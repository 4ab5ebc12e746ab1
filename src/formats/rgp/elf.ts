// A code object is an ELF image: machine code, a symbol per function, and a note of MessagePack metadata.
import { Decoder, Encoder } from "@msgpack/msgpack";
import { concatBytes, decodeCString, startsWith } from "../../model/bytes.ts";
import { errorMessage, InputError } from "../../model/errors.ts";
import {
  type Block,
  chars,
  type DecodedRange,
  Layout,
  roundUp,
  u8,
  u16,
  u32,
  u64,
  type ValuesOf,
} from "./layout.ts";

const HEADER = new Layout("ELF header", 64, {
  identity: chars(0, 16),
  type: u16(16),
  machine: u16(18),
  version: u32(20),
  entry: u64(24),
  programTableOffset: u64(32),
  sectionTableOffset: u64(40),
  flags: u32(48),
  headerBytes: u16(52),
  programHeaderBytes: u16(54),
  programHeaderCount: u16(56),
  sectionHeaderBytes: u16(58),
  sectionCount: u16(60),
  nameSection: u16(62),
});

const SECTION = new Layout("ELF section header", 64, {
  nameOffset: u32(0),
  type: u32(4),
  flags: u64(8),
  address: u64(16),
  offset: u64(24),
  sizeBytes: u64(32),
  link: u32(40),
  info: u32(44),
  alignment: u64(48),
  entryBytes: u64(56),
});

const SYMBOL = new Layout("ELF symbol", 24, {
  nameOffset: u32(0),
  info: u8(4),
  other: u8(5),
  section: u16(6),
  value: u64(8),
  sizeBytes: u64(16),
});

/** The owner's name and the content follow, each padded to 4 bytes. */
const NOTE = new Layout("ELF note", 12, {
  ownerBytes: u32(0),
  contentBytes: u32(4),
  type: u32(8),
});

/** 64-bit, little-endian, version 1, AMD's PAL ABI. */
const IDENTITY = "\x7fELF\x02\x01\x01\x41";
const SectionType = { code: 1, symbols: 2, strings: 3, note: 7 } as const;
const FUNCTION_SYMBOL = 2;
const METADATA_NOTE = 32;
const NOTE_OWNER = "AMDGPU\0";
const RELOCATABLE = 1;
const AMDGPU_MACHINE = 224;
const RDNA3_FLAGS = 0x41;
const ALLOCATED_AND_EXECUTABLE = 6n;

const MAX_NAME_BYTES = 1024;
const MAX_METADATA_BYTES = 1 << 20;
// The decoder allocates an array before it reads the items.
const decoder = new Decoder({ useBigInt64: true, maxArrayLength: 128 });
const encoder = new Encoder({ useBigInt64: true, ignoreUndefined: true });

export interface ElfImage {
  symbols: { name: string; offset: bigint; sizeBytes: number }[];
  metadata: unknown;
}

export function readElf(image: Block): ElfImage {
  const header = image.read(HEADER);
  if (!startsWith(header.identity, IDENTITY.slice(0, 6))) throw new InputError("it is no 64-bit ELF image");
  const sections: ValuesOf<typeof SECTION>[] = [];
  const { sectionTableOffset, sectionCount, sectionHeaderBytes } = header;
  image.readTable(sections, SECTION, Number(sectionTableOffset), sectionCount, sectionHeaderBytes);
  const content = (name: string, section?: ValuesOf<typeof SECTION>): Block => {
    if (!section) throw new InputError(`it has no ${name}`);
    return image.part(name, Number(section.offset), Number(section.sizeBytes));
  };
  const symbolSection = sections.find(({ type }) => type === SectionType.symbols);
  const symbolTable = content("symbol table", symbolSection);
  const names = content("string table", symbolSection && sections[symbolSection.link]).bytes;
  const symbols: ValuesOf<typeof SYMBOL>[] = [];
  symbolTable.readTable(symbols, SYMBOL, 0, Math.floor(symbolTable.bytes.length / SYMBOL.sizeBytes));
  const notes = sections.filter(({ type }) => type === SectionType.note).map((each) => content("note", each));
  return {
    symbols: symbols
      .filter(({ info }) => (info & 0xf) === FUNCTION_SYMBOL)
      .map(({ nameOffset, value, sizeBytes }) => ({
        name: decodeCString(names.subarray(nameOffset, nameOffset + MAX_NAME_BYTES)),
        offset: value,
        sizeBytes: Number(sizeBytes),
      })),
    metadata: readMetadata(findMetadata(notes)),
  };
}

/** AMD's compiler puts other notes, such as the name of the instruction set, in front of the metadata. */
function findMetadata(noteSections: readonly Block[]): Block {
  for (const notes of noteSections) {
    for (let at = 0; at + NOTE.sizeBytes <= notes.bytes.length; ) {
      const { type, ownerBytes, contentBytes } = notes.read(NOTE, at);
      const start = at + NOTE.sizeBytes + roundUp(ownerBytes, 4);
      if (type === METADATA_NOTE) return notes.part("metadata", start, contentBytes);
      at = start + roundUp(contentBytes, 4);
    }
  }
  throw new InputError("it has no note with metadata");
}

function readMetadata({ bytes, offset, decoded }: Block): unknown {
  if (bytes.length > MAX_METADATA_BYTES) throw new InputError("its metadata is larger than 1 MiB");
  try {
    // Only the first value counts: the driver pads it with whatever was in memory.
    const [metadata] = decoder.decodeMulti(bytes);
    const range = decodedMetadata(offset, metadata);
    // MessagePack has several spellings of one value. Any but ours is carried along as it is.
    if (range.encode().every((byte, index) => byte === bytes[index])) decoded.push(range);
    return metadata;
  } catch (error) {
    throw new InputError(`its metadata is not valid MessagePack (${errorMessage(error)})`);
  }
}

function decodedMetadata(offset: number, metadata: unknown): DecodedRange {
  return { offset, encode: () => encoder.encode(metadata) };
}

/** An image with RADV's sections in RADV's order, and no machine code. Its length is a multiple of 4. */
export function encodeElf(functionNames: readonly string[], metadata: unknown): Uint8Array {
  const utf8 = new TextEncoder();
  const strings: Uint8Array[] = [];
  let stringBytes = 0;
  const addString = (text: string): number => {
    const offset = stringBytes;
    strings.push(utf8.encode(`${text}\0`));
    stringBytes += strings[strings.length - 1].length;
    return offset;
  };
  const [, stringsName, codeName, symbolsName, noteName] = ["", ".strtab", ".text", ".symtab", ".note"].map(
    addString,
  );
  const [stringsIndex, codeIndex] = [1, 2];
  const symbols = functionNames.map((name) =>
    SYMBOL.encode({ nameOffset: addString(name), info: FUNCTION_SYMBOL, section: codeIndex }),
  );
  const packed = padded(encoder.encode(metadata), 4);
  const noteHeader = NOTE.encode({
    ownerBytes: NOTE_OWNER.length,
    contentBytes: packed.length,
    type: METADATA_NOTE,
  });
  const sections: [Partial<ValuesOf<typeof SECTION>>, Uint8Array][] = [
    [{ nameOffset: stringsName, type: SectionType.strings }, padded(concatBytes(strings), 8)],
    [{ nameOffset: codeName, type: SectionType.code, flags: ALLOCATED_AND_EXECUTABLE }, new Uint8Array()],
    [
      {
        nameOffset: symbolsName,
        type: SectionType.symbols,
        link: stringsIndex,
        info: symbols.length + 1,
        alignment: 8n,
        entryBytes: BigInt(SYMBOL.sizeBytes),
      },
      concatBytes([SYMBOL.encode({}), ...symbols]),
    ],
    [
      { nameOffset: noteName, type: SectionType.note, alignment: 4n },
      concatBytes([noteHeader, padded(utf8.encode(NOTE_OWNER), 4), packed]),
    ],
  ];
  let end = BigInt(HEADER.sizeBytes);
  const sectionHeaders = sections.map(([section, content]) => {
    const offset = end;
    end += BigInt(content.length);
    return SECTION.encode({ ...section, offset, sizeBytes: end - offset });
  });
  const header = HEADER.encode({
    identity: utf8.encode(IDENTITY),
    type: RELOCATABLE,
    machine: AMDGPU_MACHINE,
    version: 1,
    sectionTableOffset: end,
    flags: RDNA3_FLAGS,
    headerBytes: HEADER.sizeBytes,
    sectionHeaderBytes: SECTION.sizeBytes,
    sectionCount: sections.length + 1,
    nameSection: stringsIndex,
  });
  const contents = sections.map(([, content]) => content);
  return concatBytes([header, ...contents, SECTION.encode({}), ...sectionHeaders]);
}

function padded(bytes: Uint8Array, stepBytes: number): Uint8Array {
  return concatBytes([bytes, new Uint8Array(roundUp(bytes.length, stepBytes) - bytes.length)]);
}
