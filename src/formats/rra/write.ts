import { type ByteSink, bytesOf } from "../../model/bytes.ts";
import type { Capture } from "../../model/capture.ts";
import { sumOf } from "../../model/collections.ts";
import type { BuildIndex, DispatchIndex, StructureIndex } from "../../model/common.ts";
import { launchCount, sampledSize } from "../../model/dispatches.ts";
import { InputError } from "../../model/errors.ts";
import { BuildHistory, residentBuilds, structureName, typeOfBuild } from "../../model/scene.ts";
import { counted, formatSize } from "../../model/units.ts";
import { type Warning, WarningLog } from "../../model/warnings.ts";
import type { WriteContext } from "../format.ts";
import type { Chunk } from "../rdf/file.ts";
import { RdfWriter } from "../rdf/writer.ts";
import { ChunkName, HISTORY_VERSION, STRUCTURE_VERSION } from "./chunks.ts";
import { DEVICE_CHUNK_VERSION, encodeDevice, VULKAN_API_INFO } from "./device.ts";
import { encodeMetadata } from "./history/metadata.ts";
import { LAUNCH_MASK } from "./history/tokens.ts";
import { TokenEncoder } from "./history/write.ts";
import { Identities } from "./identities.ts";
import { LabelWriter } from "./labels.ts";
import { type DispatchNote, type StructureNote, writeNotes } from "./notes.ts";
import type { EncodedStructure } from "./structures/image.ts";
import { encodeBlas } from "./structures/write-blas.ts";
import { encodeTlas } from "./structures/write-tlas.ts";

class RraWriter {
  readonly #capture: Capture;
  readonly #file: RdfWriter;
  readonly #context: WriteContext;
  readonly #builds: BuildIndex[];
  readonly #identities: Identities;
  readonly #labels = new LabelWriter();
  readonly #keptLayouts = new Set<StructureIndex>();
  readonly #measuredTrees = new Set<BuildIndex>();
  readonly #log = new WarningLog();
  #unresolvedCount = 0;

  constructor(capture: Capture, builds: BuildIndex[], file: RdfWriter, context: WriteContext) {
    this.#capture = capture;
    this.#builds = builds;
    this.#file = file;
    this.#context = context;
    this.#identities = new Identities(
      capture,
      builds.map((build) => capture.builds[build].structure),
    );
  }

  async write(): Promise<Warning[]> {
    const { origin, builds, structures, dispatches } = this.#capture;
    const file = this.#file;
    await this.#writeStructures();
    const dispatchNotes: DispatchNote[] = [];
    for (const index of dispatches.keys()) dispatchNotes.push(await this.#writeDispatch(index));
    this.#labels.write(file);

    const structureNotes = this.#builds.map((build): StructureNote => {
      const { address, sizeBytes } = structures[builds[build].structure];
      return { modelled: !this.#measuredTrees.has(build), address, sizeBytes };
    });
    const modelledParts = [
      structureNotes.some(({ modelled }) => modelled) && "trees",
      dispatchNotes.some(({ modelled }) => modelled) && "steps",
    ].filter(Boolean);
    const remark = modelledParts.length > 0 ? ` (${modelledParts.join(" and ")} modelled by rayscope)` : "";
    file.add(ChunkName.api, 1, VULKAN_API_INFO);
    file.add(ChunkName.device, DEVICE_CHUNK_VERSION, encodeDevice(origin.device, remark));
    await writeNotes(file, { device: origin.device, structures: structureNotes, dispatches: dispatchNotes });
    file.finish();
    this.#warnOfLosses();
    return this.#log.list;
  }

  #isTlas(build: BuildIndex): boolean {
    return typeOfBuild(this.#capture, build) === "tlas";
  }

  /** RRA takes all structures of a file to have one width. */
  async #chooseWidth(): Promise<4 | 8> {
    const areMeasured = this.#builds.every((build) => this.#capture.builds[build].hasTree);
    return (areMeasured && (await this.#capture.readTree(this.#builds[0]))?.width) || 4;
  }

  async #writeStructures(): Promise<void> {
    const width = await this.#chooseWidth();
    const chunks: Chunk[] = [];
    // A TLAS needs to know how its BLASes were laid out.
    for (const wantsTlas of [false, true]) {
      for (const [position, build] of this.#builds.entries()) {
        if (this.#isTlas(build) !== wantsTlas) continue;
        const { header, data } = await this.#encodeStructure(build, width).catch((error) => {
          if (!(error instanceof InputError)) throw error;
          const name = structureName(this.#capture, this.#capture.builds[build].structure);
          throw new InputError(`${name} cannot be written to an .rra file: ${error.message}`);
        });
        chunks[position] = this.#file.add(ChunkName.structure, STRUCTURE_VERSION, data, header);
      }
    }
    this.#file.listInOrder(chunks);
  }

  async #encodeStructure(index: BuildIndex, width: 4 | 8): Promise<EncodedStructure> {
    const capture = this.#capture;
    const build = capture.builds[index];
    const tree = (await capture.readTree(index)) ?? (await (await this.#context.traversal()).tree(index));
    if (tree.provenance === "measured") this.#measuredTrees.add(index);
    const identity = this.#identities.of(build.structure) ?? 0n;
    const { name } = capture.structures[build.structure];
    if (name) this.#labels.nameStructure(identity, name);
    const input = { build, tree, width, identity };
    if (!this.#isTlas(index)) {
      const blas = encodeBlas(input, await capture.readGeometry(index));
      if (blas.keepsOffsets) this.#keptLayouts.add(build.structure);
      return blas;
    }
    const instances = await capture.readInstances(index);
    const { blas, blasAddress } = instances;
    return encodeTlas(input, instances, {
      identity: (instance) =>
        this.#identities.of(blas[instance]) ?? this.#identities.dangling(blasAddress[instance]),
      keepsOffsets: (instance) => this.#keptLayouts.has(blas[instance]),
    });
  }

  async #writeDispatch(index: DispatchIndex): Promise<DispatchNote> {
    const capture = this.#capture;
    const dispatch = capture.dispatches[index];
    const size = sampledSize(dispatch.size, dispatch.resolutionScale);
    if (launchCount(size) > LAUNCH_MASK + 1) {
      throw new InputError(
        `dispatch ${index} has ${formatSize(size)} launches, more than an .rra file can number. Capture with a resolution scale.`,
      );
    }
    const needsReplay = !dispatch.hasDriverCounters && dispatch.rayCount > 0;
    const rays = needsReplay ? (await this.#context.traversal()).countedRays(index) : capture.readRays(index);
    const encoder = new TokenEncoder(
      dispatch,
      (tlas) => this.#identities.of(capture.builds[tlas]?.structure) ?? 0n,
    );
    const header = bytesOf(Uint32Array.of(index));
    const { plainBytes, storedBytes, checksum } = await this.#file.addStream(
      ChunkName.tokens,
      HISTORY_VERSION,
      encoder.encode(rays),
      header,
    );
    const metadata = { ...dispatch, size, marker: this.#labels.placeMarker(dispatch.label) };
    this.#file.add(ChunkName.metadata, HISTORY_VERSION, encodeMetadata(metadata, plainBytes), header);
    this.#unresolvedCount += encoder.unresolvedCount;
    const { resolutionScale, lostRayCount } = dispatch;
    const summary = { ...encoder.totals, tlasAddresses: [...encoder.tlasAddresses], storedBytes, checksum };
    return { modelled: needsReplay, size: dispatch.size, resolutionScale, lostRayCount, summary };
  }

  #warnOfLosses(): void {
    const unresolvedCount = this.#unresolvedCount;
    const capture = this.#capture;
    const { dispatches, pipelines, timeline } = capture;
    const warn = (code: string, count: number, message: string): void => {
      if (count > 0) this.#log.add(code, message, count);
    };
    const history = new BuildHistory(capture);
    const changed = this.#builds
      .map((build) => capture.builds[build].structure)
      .filter((structure) => history.buildsOf(structure).length > 1);
    warn(
      "rra-one-version",
      changed.length,
      `An .rra file holds one version of each structure. Of the ${counted(changed.length, "structure")} with ` +
        `several${changed.length > 0 ? `, such as ${structureName(capture, changed[0])}` : ""}, it has the last ` +
        "that rays saw, which earlier rays may not match. Capture a single frame to avoid that.",
    );
    const lostCount = sumOf(dispatches, ({ lostRayCount }) => lostRayCount);
    warn(
      "rra-lost-rays",
      lostCount,
      `The capture lost ${counted(lostCount, "ray")}, and RRA will show the rest as if they were all. ` +
        "Capture again with a larger ray buffer or a resolution scale.",
    );
    warn(
      "rra-no-result",
      unresolvedCount,
      `RRA will show no result or steps for ${counted(unresolvedCount, "ray")}, such as shadow rays that hit: ` +
        "their primitive or outcome is not known.",
    );
    const scaledCount = dispatches.filter(({ resolutionScale }) => resolutionScale > 1).length;
    warn(
      "rra-scaled",
      scaledCount,
      `RRA will show ${counted(scaledCount, "dispatch", "dispatches")} at the size of the launches that were kept.`,
    );
    warn(
      "rra-no-tlas",
      Number(!this.#builds.some((build) => this.#isTlas(build))),
      "The capture has no TLAS, without which RRA shows nothing. Capture a frame that builds or traces one.",
    );
    warn(
      "rra-no-times",
      Math.sign(pipelines.length + timeline.spans.length),
      "An .rra file holds no pipelines or GPU times. Export an .rgp file for those.",
    );
  }
}

export async function writeRra(capture: Capture, sink: ByteSink, context: WriteContext): Promise<Warning[]> {
  const builds = residentBuilds(capture);
  if (builds.length === 0) {
    throw new InputError(
      "the capture has no acceleration structures, which an .rra file needs. For pipelines and times, export an .rgp file.",
    );
  }
  return new RraWriter(capture, builds, await RdfWriter.create(sink), context).write();
}
