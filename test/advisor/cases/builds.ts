import { BuildFlag } from "../../../src/model/flags.ts";
import { Stage } from "../../../src/model/timeline.ts";
import { seeded } from "../../replay/scenes.ts";
import { grid, moved, shifted, warped } from "../../support/scenes.ts";
import { GPU, scratch } from "./support.ts";

const UPDATABLE = { flags: BuildFlag.allowUpdate };
const waved = (corners, height) => warped(corners, (x, y) => [x, y, height * Math.sin(x * 9)]);

/** Rebuilds or updates a flag in each of four frames. */
async function animate(stage, change, corners = grid(8), options = UPDATABLE) {
  const flag = stage.blas("flag", corners, options);
  await stage.show([flag]);
  await stage.frames(4, (frame) => {
    change(flag, frame);
    stage.tlas([flag]);
  });
}

export const BUILD_CASES = {
  "missing-compaction": {
    severity: "warning",
    blames: "rock",
    script(stage, bad) {
      const flags = BuildFlag.preferFastTrace | (bad ? 0 : BuildFlag.allowCompaction);
      const rock = stage.blas("rock", grid(8), { sizeBytes: 1 << 20, flags });
      return stage.show([bad ? rock : stage.compact(rock, 1 << 19)]);
    },
  },
  "refit-decay": {
    severity: "warning",
    blames: "cloth",
    script(stage, bad) {
      const random = seeded(1);
      const start = bad ? grid(16).map(() => random()) : waved(grid(16), 0.001);
      return stage.show([stage.update(stage.blas("cloth", start, UPDATABLE), grid(16))]);
    },
  },
  "redundant-build": {
    severity: "warning",
    blames: "flag",
    script: (stage, bad) =>
      animate(stage, (flag, frame) => stage.build(flag, waved(grid(8), bad ? 0.1 : frame / 10))),
  },
  "missing-fast-trace-flag": {
    severity: "warning",
    blames: "hills",
    async script(stage, bad) {
      const hills = warped(grid(40), (x, y) => [x ** 3, y ** 3, Math.sin(x * 30) * Math.sin(y * 20)]);
      await stage.show([
        stage.blas("hills", hills, { flags: bad ? BuildFlag.preferFastBuild : BuildFlag.preferFastTrace }),
      ]);
      await stage.frames(3);
    },
  },
  "needless-compaction-flag": {
    severity: "hint",
    blames: "flag",
    script(stage, bad) {
      const options = { flags: BuildFlag.allowCompaction };
      return animate(
        stage,
        (flag, frame) => (bad || frame === 1) && stage.build(flag, waved(grid(8), frame), options),
        grid(8),
        options,
      );
    },
  },
  "needless-low-memory-flag": {
    severity: "hint",
    blames: "rock",
    recorder: GPU,
    script: (stage, bad) =>
      stage.show([
        stage.blas("rock", grid(2), { flags: BuildFlag.lowMemory, sizeBytes: bad ? 2 ** 20 : 2 ** 28 }),
      ]),
  },
  "needless-update-flag": {
    severity: "hint",
    blames: "flag",
    script: (stage, bad) =>
      animate(stage, (flag, frame) => !bad && frame === 1 && stage.update(flag, waved(grid(8), 0.1))),
  },
  "unused-blas": {
    severity: "hint",
    blames: "spare",
    script(stage, bad) {
      const spare = stage.blas("spare", grid(8));
      if (!bad) stage.recorder.destroyStructure(spare);
      return stage.floor();
    },
  },
  "rebuild-could-refit": {
    severity: "hint",
    blames: "flag",
    script: (stage, bad) =>
      animate(stage, (flag, frame) => stage.build(flag, waved(grid(8), frame * (bad ? 0.02 : 0.5)))),
  },
  "rigid-motion": {
    severity: "hint",
    blames: "flag",
    script: (stage, bad) =>
      animate(stage, (flag, frame) =>
        stage.update(flag, shifted(waved(grid(8), bad ? 0 : frame / 20), frame / 10)),
      ),
  },
  "unbatched-builds": {
    severity: "hint",
    blames: "rock 0",
    script: (stage, bad) =>
      stage.show(
        Array.from({ length: 8 }, (_, index) =>
          stage.blas(`rock ${index}`, grid(2), { ...scratch(), batch: bad ? index : index >> 2 }),
        ),
      ),
  },
  "unpooled-blas": {
    severity: "hint",
    blames: "rock 0",
    script: (stage) => stage.show(Array.from({ length: 16 }, (_, at) => stage.blas(`rock ${at}`, grid(1)))),
    alter({ structures }, bad) {
      for (const [at, structure] of structures.entries())
        structure.allocation = { id: bad ? at : at >> 1, sizeBytes: 4096 };
    },
  },
  "slow-builds": {
    severity: "hint",
    blames: "flag",
    script(stage, bad) {
      const queue = stage.recorder.tracepoints.addQueue({ name: "compute", kind: "compute" });
      return animate(stage, (flag, frame) => {
        stage.update(flag, grid(8));
        const beginNs = BigInt(frame * 1e8);
        const endNs = beginNs + (bad && frame === 3 ? 2_500_000n : 1_900_000n);
        stage.recorder.tracepoints.addSpan({
          queue,
          stage: Stage.build,
          name: "as_build",
          beginNs,
          endNs,
        });
      });
    },
  },
  "builds-on-graphics-queue": {
    severity: "hint",
    blames: "flag",
    recorder: GPU,
    script(stage, bad) {
      const queue = stage.recorder.tracepoints.addQueue({
        name: "queue",
        kind: bad ? "graphics" : "compute",
      });
      const corners = grid(160);
      return animate(stage, (flag) => stage.update(flag, corners, { queue }), corners);
    },
  },
  "tlas-policy": {
    severity: "hint",
    blames: "scene",
    recorder: GPU,
    script(stage, bad) {
      const blas = stage.blas("tile", grid(1));
      const rows = Array.from({ length: 16 }, (_, x) => ({ blas, transform: moved(x, 0, 0) }));
      return stage.tlas(rows, { flags: bad ? BuildFlag.preferFastBuild : BuildFlag.preferFastTrace }).trace();
    },
  },
};
