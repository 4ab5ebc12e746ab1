import { GeometryFlag } from "../../../src/model/flags.ts";
import {
  boxes,
  diagonal,
  grid,
  moved,
  seeThrough,
  shifted,
  shrunk,
  slivers,
  warped,
} from "../../support/scenes.ts";
import { pipeline, shader } from "./support.ts";

/** Six squares around the origin, out to `reach`. */
const cube = (reach) =>
  [0, 1, 2].flatMap((axis) =>
    [-1, 1].flatMap((side) =>
      warped(grid(8), (x, y) => {
        const point = [(2 * x - 1) * reach, (2 * y - 1) * reach, side * reach];
        return [0, 1, 2].map((lane) => point[(lane + axis) % 3]);
      }),
    ),
  );

export const SCENE_CASES = {
  "thin-triangles": {
    severity: "warning",
    blames: "planks",
    script: (stage, bad) => stage.show([stage.blas("planks", bad ? slivers(200) : grid(200, 1))]),
  },
  "degenerate-triangles": {
    severity: "warning",
    blames: "strips",
    script(stage, bad) {
      const lines = Array.from({ length: bad ? 128 : 4 }, (_, at) => [
        0,
        0,
        0,
        at / 128,
        1,
        0,
        at / 128,
        1,
        0,
      ]);
      return stage.show([stage.blas("strips", [...grid(8), ...lines.flat()])]);
    },
  },
  "instance-overlap": {
    severity: "warning",
    blames: /^part/,
    script(stage, bad) {
      const corners = grid(16);
      const part = (index) =>
        corners.filter(
          (_, at) => (bad ? Math.floor(at / 9) % 7 : Math.floor((at / corners.length) * 8)) === index,
        );
      return stage.show([0, 1, 2, 3, 4, 5, 6].map((index) => stage.blas(`part ${index}`, part(index))));
    },
  },
  "empty-instance-box": {
    severity: "warning",
    blames: "posts",
    script(stage, bad) {
      const post = shrunk(grid(4), bad ? 0.1 : 0.45);
      const far = bad ? 0.9 : 0.55;
      const posts = [0, far].flatMap((x) => [0, far].flatMap((y) => shifted(post, x, y)));
      return stage.show([stage.blas("posts", posts)]);
    },
  },
  "diagonal-blas": {
    severity: "warning",
    blames: "deck",
    script: (stage, bad) => stage.show([stage.blas("deck", bad ? diagonal(grid(80, 4)) : grid(80, 4))]),
  },
  "duplicate-blas": {
    severity: "warning",
    blames: "tile 0",
    script(stage, bad) {
      const tile = (index) =>
        warped(grid(8), (x, y, z, corner) => [x + index, y, !bad && corner === 7 + index ? 0.001 : z]);
      return stage.show([0, 1, 2].map((index) => stage.blas(`tile ${index}`, tile(index))));
    },
  },
  "needless-any-hit": {
    severity: "warning",
    blames: "wall",
    script: (stage, bad) =>
      stage.show([stage.blas("wall", seeThrough(grid(8)))], {
        accept: ({ primitive }) => bad || primitive !== 9,
      }),
  },
  "any-hit-rejects": {
    severity: "hint",
    blames: "leaves",
    script: (stage, bad) =>
      stage.show([stage.blas("leaves", seeThrough(grid(8)))], {
        accept: ({ primitive }) => primitive % (bad ? 5 : 2) === 0,
      }),
  },
  "loose-aabbs": {
    severity: "hint",
    blames: "fog",
    script: (stage, bad) =>
      stage.show([stage.blas("fog", boxes([0, 0, 0, 1, 1, 1]))], {
        accept: ({ ray }) => ray % (bad ? 20 : 3) === 0,
      }),
  },
  "enclosing-instance": {
    severity: "hint",
    blames: "sky",
    script: (stage, bad) =>
      stage.show([
        stage.blas("floor", shrunk(grid(4), 0.5)),
        { blas: stage.blas("sky", cube(50)), transform: moved(bad ? 0 : 49.95, 0, 0) },
      ]),
  },
  "duplicate-instance": {
    severity: "warning",
    blames: "floor",
    script(stage, bad) {
      const blas = stage.blas("floor", grid(8));
      return stage.show([blas, { blas, mask: bad ? 0xff : 0x01 }]);
    },
  },
  "empty-blas": {
    severity: "hint",
    blames: "ghost",
    script: (stage, bad) =>
      stage.show([
        stage.blas(
          "ghost",
          warped(grid(1), (x, y, z, corner) => [bad || corner === 0 ? Number.NaN : x, y, z]),
        ),
      ]),
  },
  "unreachable-instance": {
    severity: "hint",
    blames: "floor",
    script: (stage, bad) =>
      stage.show([{ blas: stage.blas("floor", grid(2)), mask: bad ? 0x04 : 0x06 }], {
        aim: (rays) => rays.cullMask.fill(0x03),
      }),
  },
  "unseen-detail": {
    severity: "hint",
    blames: "statue",
    script: (stage, bad) =>
      stage.show(
        [
          stage.blas("floor", grid(2)),
          stage.blas("statue", shifted(shrunk(grid(72), bad ? 0.02 : 0.2), 0, 0, 1)),
        ],
        { side: 256 },
      ),
  },
  "needless-no-duplicate-flag": {
    severity: "hint",
    blames: "glass",
    script: (stage, bad) =>
      stage.show(
        [stage.blas("glass", seeThrough(grid(2), GeometryFlag.noDuplicateAnyHit))],
        pipeline(stage, [shader("any-hit", { hasSideEffects: !bad })]),
      ),
  },
};
