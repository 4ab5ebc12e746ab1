import { GLASS, NAN_NORMAL, tiles, timedPass } from "../../support/timed-scenes.ts";

const timeCase = (severity, blames, timesOf) => ({
  severity,
  blames,
  script: (stage, bad) => timedPass(stage, (rays, row) => timesOf(bad, rays.instance[row], row)),
});

export const TIME_CASES = {
  "costly-shader": timeCase("warning", "mesh.rchit", (bad) => ({ shaderTicks: bad ? 2048 : 256 })),
  "costly-material": timeCase("warning", "wall 2", (bad, wall) =>
    wall === 2 ? { shaderTicks: bad ? 2048 : 384 } : {},
  ),
  // As slow, but in full subgroups.
  "rare-slow-shader": timeCase("warning", "glass.rchit", (bad, _, row) =>
    row % 32 === 0 ? { shader: GLASS, shaderTicks: 8192, lanes: bad ? 1 : 32 } : {},
  ),
  // As slow, but for no reason that the launches show.
  "long-tail": timeCase("hint", "pass", (bad, _, row) =>
    row % 128 === 0 ? { inner: 131072, lanes: 1, anyHits: bad ? 90 : 0 } : {},
  ),
  "nan-payload": timeCase("warning", "wall 3", (bad, wall) => ({
    fault: bad && wall === 3 ? NAN_NORMAL : 0,
  })),
  "divergent-shading": {
    severity: "hint",
    blames: "pass",
    script(stage, bad) {
      const aim = (rays) => bad && rays.launch.set(rays.launch.map((launch) => (launch * 389) % rays.count));
      return timedPass(stage, () => ({ lanes: 8 }), { blases: tiles(stage), aim });
    },
  },
};
