import { paletteOf, RAMP_STEPS, type Scale } from "../../../library/painting.ts";
import type { Culling } from "../../../library/places.ts";
import { axesOf, type Camera } from "../../../model/camera.ts";
import { add, normalize, scale } from "../../../model/vectors.ts";
import type { Size } from "../../ui/hooks.ts";
import { viewProjection } from "../camera.ts";
import type { SceneMesh } from "../types.ts";
import { type DrawList, WORDS_PER_INSTANCE } from "./draw-list.ts";
import { createTexture, Program } from "./gl.ts";
import { FLOATS_PER_LINE, type Lines } from "./lines.ts";
import { LINE_FRAGMENT, LINE_VERTEX, Shading, SURFACE_FRAGMENT, SURFACE_VERTEX } from "./shaders.ts";

const DISPOSAL_POLL_MS = 100;
const GPU_VERTEX_BUDGET = 90_000_000;
const SOFTWARE_VERTEX_BUDGET = 3_000_000;

export interface Look {
  /** Without it surfaces are plain. */
  scale?: Scale;
  technical?: boolean;
  wireframe?: boolean;
  selectedWireframe?: boolean;
  culling?: Culling;
  /** From 0 to 1: how far all but the selection fades into the background. */
  muting?: number;
  /** Narrows the selection to a range of each selected instance's primitives. */
  selectedPrimitives?: [first: number, end: number];
}

interface Frame {
  mesh: SceneMesh;
  vertices: WebGLTexture;
  primitiveValues?: WebGLTexture;
  hiddenPrimitives?: WebGLTexture;
  drawList: DrawList;
  look: Look;
  lines: readonly Lines[];
  camera: Camera;
  size: Size;
  background: readonly number[];
  isClear?: boolean;
}

/** Draws one frame when asked, and keeps nothing but buffers between frames. */
export class Renderer {
  readonly gl: WebGL2RenderingContext;
  readonly vertexBudget: number;
  readonly #canvas: HTMLCanvasElement;
  readonly #surfaces: Program;
  readonly #lines: Program;
  readonly #palette: WebGLTexture;
  readonly #buffers = new Map<Float32Array, WebGLBuffer>();
  #lastFrame: WebGLSync | null = null;

  constructor(canvas: HTMLCanvasElement, gl: WebGL2RenderingContext) {
    const info = gl.getExtension("WEBGL_debug_renderer_info");
    const device = String(gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
    this.gl = gl;
    this.vertexBudget = /swiftshader|llvmpipe|software|basic render/i.test(device)
      ? SOFTWARE_VERTEX_BUDGET
      : GPU_VERTEX_BUDGET;
    this.#canvas = canvas;
    this.#surfaces = new Program(gl, SURFACE_VERTEX, SURFACE_FRAGMENT);
    this.#lines = new Program(gl, LINE_VERTEX, LINE_FRAGMENT);
    this.#palette = createTexture(gl, gl.RGBA8, RAMP_STEPS, 1);
    for (const location of [0, 1, 2, 3, 4]) gl.vertexAttribDivisor(location, 1);
  }

  draw(frame: Frame): void {
    const { gl } = this;
    const { size, camera, background } = frame;
    const [width, height] = [size.width, size.height].map((side) => Math.round(side * devicePixelRatio));
    if (this.#canvas.width !== width || this.#canvas.height !== height)
      Object.assign(this.#canvas, { width, height });
    gl.viewport(0, 0, width, height);
    if (frame.isClear) gl.clearColor(0, 0, 0, 0);
    else gl.clearColor(background[0], background[1], background[2], 1);
    gl.depthMask(true);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    this.#keepBuffers([frame.drawList.words, ...frame.lines.map(({ floats }) => floats)]);
    const view = {
      viewProjection: viewProjection(camera, width / height, frame.mesh.bounds),
      eye: camera.eye,
    };
    this.#surfaces.use(view);
    this.#drawSurfaces(frame);
    this.#lines.use({ ...view, halfSize: [size.width / 2, size.height / 2] });
    for (const lines of frame.lines) this.#drawLines(lines);
    gl.deleteSync(this.#lastFrame);
    this.#lastFrame = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl.flush();
  }

  /** Whether the last frame is still being drawn. More frames would only queue up behind it. */
  get isBusy(): boolean {
    const { gl } = this;
    return this.#lastFrame !== null && gl.getSyncParameter(this.#lastFrame, gl.SYNC_STATUS) === gl.UNSIGNALED;
  }

  /** Waits for the last frame without blocking, which giving up the context would not. */
  dispose(): void {
    if (this.isBusy) setTimeout(() => this.dispose(), DISPOSAL_POLL_MS);
    else this.gl.getExtension("WEBGL_lose_context")?.loseContext();
  }

  #keepBuffers(arrays: Float32Array[]): void {
    const { gl } = this;
    for (const [array, buffer] of this.#buffers) {
      if (arrays.includes(array)) continue;
      gl.deleteBuffer(buffer);
      this.#buffers.delete(array);
    }
    for (const array of arrays.filter((it) => !this.#buffers.has(it))) {
      this.#buffers.set(array, gl.createBuffer());
      this.#bind(array, 0);
      gl.bufferData(gl.ARRAY_BUFFER, array, gl.STATIC_DRAW);
    }
  }

  #bind(array: Float32Array, attributeCount: number): void {
    const { gl } = this;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.#buffers.get(array) ?? null);
    for (const location of [0, 1, 2, 3, 4]) {
      if (location < attributeCount) gl.enableVertexAttribArray(location);
      else gl.disableVertexAttribArray(location);
    }
  }

  #drawSurfaces({
    look,
    camera,
    drawList,
    vertices,
    primitiveValues,
    hiddenPrimitives,
    background,
  }: Frame): void {
    const { gl } = this;
    // Every unit needs a texture, used or not. The palette comes last, and so stays bound for its upload.
    const textures = [vertices, primitiveValues ?? vertices, hiddenPrimitives ?? vertices, this.#palette];
    for (const [unit, texture] of textures.entries()) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
    }
    const colors = look.scale;
    if (colors)
      gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, RAMP_STEPS, 1, gl.RGBA, gl.UNSIGNED_BYTE, paletteOf(colors));
    const plain = look.technical ? Shading.technical : Shading.lit;
    const { forward, right } = axesOf(camera);
    this.#surfaces.use(
      {
        range: colors?.kind === "ramp" ? [colors.low, colors.high] : [0, 1],
        keyLight: normalize(add(add(camera.up, scale(right, -0.55)), scale(forward, -0.25))),
        muting: look.muting ?? 0,
        background,
      },
      {
        vertices: 0,
        primitiveValues: 1,
        hiddenPrimitives: 2,
        palette: 3,
        shading: !colors ? plain : colors.kind === "ramp" ? Shading.ramp : Shading.palette,
        hasPrimitiveValues: primitiveValues !== undefined,
        hasHiddenPrimitives: hiddenPrimitives !== undefined,
        wireframe: look.wireframe ?? false,
        selectedWireframe: look.selectedWireframe ?? false,
        cullBackFaces: look.culling === "back",
        cullFrontFaces: look.culling === "front",
      },
    );
    gl.uniform2uiv(this.#surfaces.place("selectedPrimitives"), look.selectedPrimitives ?? [0, 2 ** 32 - 1]);
    gl.disable(gl.BLEND);
    gl.depthFunc(gl.LESS);
    // Pushed back a little, so that the lines that lie on them show.
    gl.enable(gl.POLYGON_OFFSET_FILL);
    gl.polygonOffset(1.5, 2);
    this.#bind(drawList.words, 5);
    const stride = WORDS_PER_INSTANCE * 4;
    for (const { first, count, vertexCount } of drawList.batches) {
      const start = first * stride;
      for (const row of [0, 1, 2]) gl.vertexAttribPointer(row, 4, gl.FLOAT, false, stride, start + row * 16);
      gl.vertexAttribIPointer(3, 4, gl.UNSIGNED_INT, stride, start + 48);
      gl.vertexAttribPointer(4, 1, gl.FLOAT, false, stride, start + 64);
      gl.drawArraysInstanced(gl.TRIANGLES, 0, vertexCount, count);
    }
    gl.disable(gl.POLYGON_OFFSET_FILL);
  }

  #drawLines({ floats, widthPixels, opacity = 1, hiddenOpacity, outlined }: Lines): void {
    const { gl } = this;
    if (floats.length === 0) return;
    this.#bind(floats, 3);
    for (const at of [0, 1, 2]) gl.vertexAttribPointer(at, 3, gl.FLOAT, false, FLOATS_PER_LINE * 4, at * 12);
    gl.enable(gl.BLEND);
    gl.blendFuncSeparate(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    gl.depthMask(false);
    const pass = (test: number, width: number, brightness: number, alpha: number): void => {
      gl.depthFunc(test);
      this.#lines.use({ width, brightness, opacity: alpha, overhang: widthPixels / 2 });
      gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, floats.length / FLOATS_PER_LINE);
    };
    if (hiddenOpacity > 0) pass(gl.GREATER, widthPixels, 1, hiddenOpacity);
    if (outlined) pass(gl.LEQUAL, widthPixels + 1.6, 0, 0.6);
    pass(gl.LEQUAL, widthPixels, 1, opacity);
  }
}
