import { useLayoutEffect } from "preact/hooks";
import type { Place } from "../../library/places.ts";
import type { PlaceFacts, Probe } from "../../library/scene.ts";
import { boundsOfPoints, boxAt } from "../../model/boxes.ts";
import type { Box } from "../../model/space.ts";
import { call } from "../state/client.ts";
import { update } from "../state/url.ts";
import { encodeCamera, framing, viewpoints } from "./camera.ts";
import { revealing } from "./hiding.ts";
import { options } from "./state.ts";
import type { SceneMesh } from "./types.ts";

/** A primitive is framed with more of its surroundings. */
const MARGIN = { object: 1.5, primitive: 4 };

interface Framed {
  probe: Probe;
  mesh: SceneMesh;
  place: Place;
  facts?: PlaceFacts;
  selected: readonly number[];
  /** Per instance. */
  visible: Uint8Array;
}

/**
 * Frames the selection when the address asks for it, which also brings it out of hiding. Gives the ways to frame it by
 * hand: as its instances or its node, and as its primitive.
 */
export function useFraming({ probe, mesh, place, facts, selected, visible }: Framed): {
  object(): void;
  part(): void;
} {
  const partBox = boundsOfPoints(facts?.outline?.flat() ?? []);
  const instancesBox = (): Box | undefined =>
    boundsOfPoints(selected.flatMap((instance) => [...boxAt(mesh.instanceBounds, instance)]));

  const frame = async (box: Box | undefined, margin: number, signal?: AbortSignal): Promise<void> => {
    const { camera: from, ...rest } = probe;
    const isPart = margin === MARGIN.primitive;
    const cameras = box && selected.length > 0 && !isPart && viewpoints(from, box, margin);
    const { camera } = cameras
      ? await call("clearestView", { ...rest, cameras, subject: { instances: selected } }, { signal })
      : { camera: box ? framing(from, box, margin) : framing(from, mesh.bounds) };
    options.camera.set(encodeCamera(camera));
  };
  const object = (signal?: AbortSignal): Promise<void> =>
    frame(place.node === undefined ? instancesBox() : partBox, MARGIN.object, signal);
  const part = (signal?: AbortSignal): Promise<void> =>
    place.primitive === undefined ? object(signal) : frame(partBox, MARGIN.primitive);

  useLayoutEffect(() => {
    if (options.camera.value !== "selection" || !facts) return undefined;
    const blas = mesh.blases[mesh.instances.blas[place.instance ?? -1]];
    const patch = revealing(
      probe.visibility,
      selected.filter((it) => !visible[it]),
      blas?.build,
    );
    if (patch) return update(patch);
    const controller = new AbortController();
    void part(controller.signal);
    return () => controller.abort();
  }, [options.camera.value, facts, visible]);
  return { object: () => void object(), part: () => void part() };
}
