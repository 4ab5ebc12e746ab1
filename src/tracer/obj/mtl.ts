import { decodeText } from "../../model/bytes.ts";
import { InputError } from "../../model/errors.ts";
import type { Vector } from "../../model/vectors.ts";
import { DEFAULT_MATERIAL, type LoadContext, type Material } from "../scene.ts";
import { decodeTexture, type Image, type TextureMap } from "../texture.ts";
import { numbers, statements } from "./statements.ts";

/** An option before a texture's file name, such as `-s 1 1 1` or `-clamp on`. */
const TEXTURE_OPTION = /^-(?:(?:imfchan|type)\s+\S+\s+|[a-z]+\s+(?:(?:on|off|[-+.\d]+)\s+)+)/i;

const NUMERIC = new Set(["kd", "ke", "d", "tr"]);

/** The materials of an OBJ file's libraries. */
export class MaterialLibrary {
  readonly materials = new Map<string, Material>();
  readonly missingTextures: string[] = [];
  /** Whether the file names libraries, and all were found. Absent while it has named none. */
  isComplete?: boolean;
  readonly #context: LoadContext;
  readonly #images = new Map<string, Image | undefined>();

  constructor(context: LoadContext) {
    this.#context = context;
  }

  /** Takes the argument of `mtllib`: one name that may hold spaces, or several names. */
  async load(names: string): Promise<void> {
    this.isComplete ??= true;
    if (await this.#loadFile(unquote(names))) return;
    for (const name of names.split(/(?<=\.mtl"?)\s+/i).map(unquote)) {
      if (await this.#loadFile(name)) continue;
      this.isComplete = false;
      this.#context.warnings.add(
        "materials-missing",
        `Material library ${name} was not found, so its materials are grey and solid. Put it beside the scene.`,
      );
    }
  }

  async #loadFile(path: string): Promise<boolean> {
    const bytes = await this.#context.readNeighbour(path);
    if (!bytes) return false;
    const folder = path.replace(/[^/\\]*$/, "");
    let material = { ...DEFAULT_MATERIAL };
    let hasDissolve = false;
    for (const { line, keyword, rest } of statements(decodeText(bytes))) {
      if (NUMERIC.has(keyword) && /\d,\d/.test(rest)) {
        throw new InputError(
          `line ${line} of ${path} has decimal commas (${rest}). Export it with decimal points.`,
        );
      }
      const values = numbers(rest).filter(Number.isFinite);
      if (keyword === "newmtl") {
        material = { ...DEFAULT_MATERIAL };
        hasDissolve = false;
        this.materials.set(rest, material);
      } else if (keyword === "kd") material.color = color(values) ?? material.color;
      else if (keyword === "ke") material.emission = color(values) ?? material.emission;
      else if (keyword === "d") {
        material.alpha = values[0] ?? 1;
        hasDissolve = true;
      } else if (keyword === "tr" && !hasDissolve) material.alpha = 1 - (values[0] ?? 0);
      else if (keyword === "map_d") material.alphaMap = await this.#map(folder, rest);
      else if (keyword === "map_kd" && this.#context.colorTextures) {
        material.colorMap = await this.#map(folder, rest);
      }
      material.alphaMode = material.alpha < 1 ? "blend" : material.alphaMap ? "mask" : "opaque";
    }
    return true;
  }

  async #map(folder: string, argument: string): Promise<TextureMap | undefined> {
    let name = argument;
    while (TEXTURE_OPTION.test(name)) name = name.replace(TEXTURE_OPTION, "");
    const path = /^"?([/\\]|[a-z]:)/i.test(name) ? unquote(name) : folder + unquote(name);
    if (!this.#images.has(path)) {
      const { warnings } = this.#context;
      const bytes = await this.#context.readNeighbour(path);
      if (!bytes) this.missingTextures.push(path);
      this.#images.set(path, bytes && decodeTexture(bytes, path, warnings));
    }
    const image = this.#images.get(path);
    const wrap = /-clamp\s+on\b/i.test(argument) ? "clamp" : "repeat";
    return image && { image, wrap: [wrap, wrap], alphaChannel: image.hasAlpha ? 3 : 0 };
  }
}

function color([red, green = red, blue = red]: number[]): Vector | undefined {
  return red === undefined ? undefined : [red, green, blue];
}

/** Some exporters write a space in a name as `\ `. */
function unquote(name: string): string {
  return name.replace(/^"([^"]*)"$/, "$1").replaceAll("\\ ", " ");
}
