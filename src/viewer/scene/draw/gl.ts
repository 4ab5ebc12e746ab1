import { yieldToEventLoop } from "../../worker/progress.ts";
import { TEXTURE_WIDTH } from "./shaders.ts";

/** A texture goes up in strips of about this size, between which the page stays responsive. */
const STRIP_BYTES = 4 << 20;

export class Program {
  readonly #gl: WebGL2RenderingContext;
  readonly #program: WebGLProgram;
  readonly #places = new Map<string, WebGLUniformLocation | null>();

  constructor(gl: WebGL2RenderingContext, vertexSource: string, fragmentSource: string) {
    this.#gl = gl;
    this.#program = gl.createProgram();
    for (const [type, source] of [
      [gl.VERTEX_SHADER, vertexSource],
      [gl.FRAGMENT_SHADER, fragmentSource],
    ] as const) {
      const shader = gl.createShader(type) as WebGLShader;
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(this.#program, shader);
    }
    gl.linkProgram(this.#program);
  }

  /** Numbers and lists are floats; `integers` holds switches, choices and texture units. */
  use(
    floats: Record<string, number | readonly number[]>,
    integers: Record<string, number | boolean> = {},
  ): void {
    const gl = this.#gl;
    gl.useProgram(this.#program);
    for (const [name, value] of Object.entries(integers)) gl.uniform1i(this.place(name), Number(value));
    for (const [name, value] of Object.entries(floats)) {
      if (typeof value === "number") gl.uniform1f(this.place(name), value);
      else if (value.length === 2) gl.uniform2fv(this.place(name), [...value]);
      else if (value.length === 3) gl.uniform3fv(this.place(name), [...value]);
      else gl.uniformMatrix4fv(this.place(name), false, [...value]);
    }
  }

  place(name: string): WebGLUniformLocation | null {
    if (!this.#places.has(name)) this.#places.set(name, this.#gl.getUniformLocation(this.#program, name));
    return this.#places.get(name) ?? null;
  }
}

/** Leaves it bound. */
export function createTexture(
  gl: WebGL2RenderingContext,
  format: number,
  width: number,
  height: number,
): WebGLTexture {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
  for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
    gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
  return texture;
}

/** Stores a list of values of one or four floats in the rows of a texture. */
export async function uploadFloats(
  gl: WebGL2RenderingContext,
  values: Float32Array,
  lanes: 1 | 4,
): Promise<WebGLTexture> {
  const rowLength = TEXTURE_WIDTH * lanes;
  const height = Math.max(1, Math.ceil(values.length / rowLength));
  const texture = createTexture(gl, lanes === 1 ? gl.R32F : gl.RGBA32F, TEXTURE_WIDTH, height);
  const stripRows = STRIP_BYTES / 4 / rowLength;
  for (let row = 0; row < height; row += stripRows) {
    if (row > 0) await yieldToEventLoop();
    const rowCount = Math.min(stripRows, height - row);
    const strip = new Float32Array(rowCount * rowLength);
    strip.set(values.subarray(row * rowLength, (row + rowCount) * rowLength));
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texSubImage2D(
      gl.TEXTURE_2D,
      0,
      0,
      row,
      TEXTURE_WIDTH,
      rowCount,
      lanes === 1 ? gl.RED : gl.RGBA,
      gl.FLOAT,
      strip,
    );
  }
  return texture;
}
