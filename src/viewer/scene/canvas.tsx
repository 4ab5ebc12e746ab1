import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { rgbOf } from "../../library/painting.ts";
import { sumOf } from "../../model/collections.ts";
import { counted } from "../../model/units.ts";
import { theme, themeColor } from "../state/theme.ts";
import { type Size, useFirstFocus, useSettled, useSize } from "../ui/hooks.ts";
import { Empty } from "../ui/layout.tsx";
import { buildDrawList, type DrawListInputs } from "./draw/draw-list.ts";
import { uploadFloats } from "./draw/gl.ts";
import type { Lines } from "./draw/lines.ts";
import { type Look, Renderer } from "./draw/renderer.ts";
import { type Navigation, useNavigation } from "./navigation.ts";
import type { SceneMesh } from "./types.ts";

interface SceneCanvasProps extends Navigation, DrawListInputs {
  mesh: SceneMesh;
  primitiveValues?: Float32Array;
  /** Per primitive, 1 to leave it out. */
  hiddenPrimitives?: Float32Array;
  /** Takes the keys as it appears. */
  isMain?: boolean;
  /** Has no background, so that what lies under it shows between its lines. */
  isClear?: boolean;
  look: Look;
  lines: readonly Lines[];
  onSize?(size: Size): void;
  /** Laid over the picture. */
  children?: ComponentChildren;
}

/** Absent until these very values are on the GPU. */
function useTexture(
  renderer: Renderer | undefined,
  values: Float32Array | undefined,
  lanes: 1 | 4,
): WebGLTexture | undefined {
  const [held, setHeld] = useState<{ upload: Promise<WebGLTexture>; texture: WebGLTexture }>();
  const upload = useMemo(
    () => renderer && values && uploadFloats(renderer.gl, values, lanes),
    [renderer, values],
  );
  useLayoutEffect(() => {
    void upload?.then((texture) => setHeld({ upload, texture }));
    return () => void upload?.then((texture) => renderer?.gl.deleteTexture(texture));
  }, [upload]);
  return held?.upload === upload ? held?.texture : undefined;
}

/** Draws only when something has changed. */
export function SceneCanvas(props: SceneCanvasProps): JSX.Element {
  const { mesh, camera, look, lines, visible, selected, values } = props;
  const frame = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(frame);
  useFirstFocus(canvas, props.isMain);
  const handlers = useNavigation(props, size);
  const [renderer, setRenderer] = useState<Renderer | "unavailable">();
  const working = renderer === "unavailable" ? undefined : renderer;
  const vertices = useTexture(working, mesh.vertices, 4);
  const primitiveValues = useTexture(working, props.primitiveValues, 1);
  const hiddenPrimitives = useTexture(working, props.hiddenPrimitives, 1);
  const restingCamera = useSettled(camera);
  const placedVertices = useMemo(
    () => sumOf(mesh.instances.blas, (blas) => mesh.blases[blas]?.vertexCount ?? 0),
    [mesh],
  );
  // Only in a scene that is over the budget does the camera's place decide what is drawn.
  const isOverBudget = working !== undefined && placedVertices > working.vertexBudget;
  const drawList = useMemo(
    () => working && buildDrawList(mesh, { visible, selected, values }, camera, working.vertexBudget),
    [
      working,
      mesh,
      visible,
      selected.join(),
      values,
      camera.mirrored,
      isOverBudget && restingCamera.eye.join(),
    ],
  );

  useLayoutEffect(() => {
    const element = canvas.current;
    const gl = element?.getContext("webgl2", { preserveDrawingBuffer: true });
    if (!element || !gl) return setRenderer("unavailable");
    const first = new Renderer(element, gl);
    setRenderer(first);
    element.addEventListener("webglcontextlost", (event) => event.preventDefault());
    element.addEventListener("webglcontextrestored", () => setRenderer(new Renderer(element, gl)));
    return () => first.dispose();
  }, []);
  useLayoutEffect(() => props.onSize?.(size), [size]);

  const isReady =
    vertices !== undefined &&
    (primitiveValues !== undefined || !props.primitiveValues) &&
    (hiddenPrimitives !== undefined || !props.hiddenPrimitives);
  useLayoutEffect(() => {
    canvas.current?.setAttribute("aria-busy", "true");
    if (!working || !drawList || !isReady || size.width * size.height === 0) return undefined;
    const draw = (): void => {
      if (working.isBusy) {
        request = requestAnimationFrame(draw);
        return;
      }
      const background = rgbOf(themeColor("stage")).map((channel) => channel / 255);
      working.draw({
        mesh,
        vertices,
        primitiveValues,
        hiddenPrimitives,
        drawList,
        look,
        lines,
        camera,
        size,
        background,
        isClear: props.isClear,
      });
      canvas.current?.setAttribute("data-drawn", "");
      canvas.current?.setAttribute("aria-busy", "false");
    };
    let request = requestAnimationFrame(draw);
    return () => cancelAnimationFrame(request);
  }, [
    vertices,
    primitiveValues,
    hiddenPrimitives,
    isReady,
    drawList,
    JSON.stringify(look),
    lines,
    camera,
    size,
    theme.value,
    props.isClear,
  ]);

  if (renderer === "unavailable") {
    return (
      <Empty title="This browser gives no WebGL 2">
        The 3D view needs it, though software rendering will do. Turn on graphics acceleration, or start
        Chromium with <code>--enable-unsafe-swiftshader</code>. The other views work without it.
      </Empty>
    );
  }
  return (
    <div class="canvas-frame" ref={frame}>
      <canvas ref={canvas} class="scene-canvas" tabIndex={0} aria-label="Scene" {...handlers} />
      {props.children}
      {drawList && drawList.boxCount > 0 && (
        <p class="overlay top-right faint">{counted(drawList.boxCount, "distant instance")} drawn as boxes</p>
      )}
    </div>
  );
}
