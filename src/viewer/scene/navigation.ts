import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Camera } from "../../model/camera.ts";
import type { Vector } from "../../model/vectors.ts";
import { ARROWS, isTyping, type Size } from "../ui/hooks.ts";
import { useGestures } from "../ui/pointer.tsx";
import { dollied, moved, rolled, turned } from "./camera.ts";
import type { Controls } from "./types.ts";

const RADIANS_PER_PIXEL = 0.005;
const RADIANS_PER_KEY = 0.06;
/** In halves of the picture's height. */
const STEP_PER_KEY = 0.08;

const MOVES: Record<string, Vector> = {
  KeyW: [0, 0, 1],
  KeyS: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
};

const ROLLS: Record<string, number> = { KeyZ: -1, KeyX: 1 };

export interface Navigation {
  camera: Camera;
  onCamera(camera: Camera): void;
  controls?: Controls;
  speed?: number;
  /** `x` and `y` run from -1 to 1, rightward and upward. */
  onPick?(x: number, y: number, adding: boolean): void;
}

/** The handlers that let pointer and keys move a camera over a canvas. */
export function useNavigation(navigation: Navigation, size: Size): JSX.IntrinsicElements["canvas"] {
  const { onCamera, onPick, controls = "orbit", speed = 1 } = navigation;
  // Several events can arrive before the next render.
  const latest = useRef(navigation.camera);
  latest.current = navigation.camera;
  const change = (camera: Camera): void => {
    latest.current = camera;
    onCamera(camera);
  };
  const gestures = useGestures({
    startDrag(from, { button, shiftKey }) {
      const start = latest.current;
      return (to) => {
        const [across, down] = [to.x - from.x, to.y - from.y];
        if (button !== 0 || shiftKey)
          change(moved(start, [(-2 * across) / size.height, (2 * down) / size.height, 0]));
        else change(turned(start, across * RADIANS_PER_PIXEL, -down * RADIANS_PER_PIXEL, controls));
      };
    },
    onClick: ({ x, y }, { shiftKey }) =>
      onPick?.((x / size.width) * 2 - 1, 1 - (y / size.height) * 2, shiftKey),
  });
  return {
    ...gestures,
    onContextMenu: (event) => event.preventDefault(),
    onWheel(event) {
      event.preventDefault();
      const amount = event.deltaY / 500;
      change(
        controls === "orbit"
          ? dollied(latest.current, 2 ** amount)
          : moved(latest.current, [0, 0, -amount * speed]),
      );
    },
    onKeyDown(event) {
      const [move, turn] = [MOVES[event.code], ARROWS[event.key]];
      const roll = controls === "free" ? ROLLS[event.code] : undefined;
      if (!(move || turn || roll) || isTyping(event)) return;
      event.preventDefault();
      const haste = event.shiftKey ? 4 : 1;
      const [step, angle] = [STEP_PER_KEY * speed * haste, RADIANS_PER_KEY * haste];
      if (move) change(moved(latest.current, [move[0] * step, move[1] * step, move[2] * step]));
      else if (roll) change(rolled(latest.current, roll * angle));
      else change(turned(latest.current, turn[0] * angle, -turn[1] * angle, controls));
    },
  };
}

/** A camera that is not in the address, and that goes back to `start` whenever that changes. */
export function useOwnCamera(start: Camera): Pick<Navigation, "camera" | "onCamera"> {
  const [movedTo, setMovedTo] = useState<{ start: Camera; camera: Camera }>();
  return {
    camera: movedTo?.start === start ? movedTo.camera : start,
    onCamera: (camera) => setMovedTo({ start, camera }),
  };
}
