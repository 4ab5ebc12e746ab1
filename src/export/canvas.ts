import { encode } from "fast-png";
import font from "oled-font-5x7";

/** Red, green and blue bytes. */
export type Color = ArrayLike<number>;

const TEXT_SCALE = 2;
export const LETTER_WIDTH = (font.width + 1) * TEXT_SCALE;
export const LETTER_HEIGHT = font.height * TEXT_SCALE;
export const LINE_HEIGHT = LETTER_HEIGHT + 10;
export const MARGIN = 16;
/** Smaller dispatches are enlarged by a whole factor. */
export const COMFORTABLE_SIDE = 640;

export const BACKGROUND: Color = [24, 24, 28];
export const INK: Color = [240, 240, 240];
export const FAINT_INK: Color = [170, 170, 178];

/** Just enough drawing for a picture with a legend. */
export class Canvas {
  readonly #width: number;
  readonly #height: number;
  readonly #rgb: Uint8Array;

  constructor(width: number, height: number, background: Color) {
    this.#width = width;
    this.#height = height;
    this.#rgb = new Uint8Array(width * height * 3);
    this.fill(0, 0, width, height, background);
  }

  fill(left: number, top: number, width: number, height: number, color: Color): void {
    for (let y = top; y < Math.min(this.#height, top + height); y++) {
      for (let x = left; x < Math.min(this.#width, left + width); x++) {
        for (let channel = 0; channel < 3; channel++)
          this.#rgb[(y * this.#width + x) * 3 + channel] = color[channel];
      }
    }
  }

  /** Letters that the font lacks become question marks. */
  text(left: number, top: number, text: string, color: Color): void {
    for (const [position, letter] of [...text].entries()) {
      const glyph = font.lookup.indexOf(font.lookup.includes(letter) ? letter : "?");
      for (let x = 0; x < font.width; x++) {
        for (let y = 0; y < font.height; y++) {
          if (!((font.fontData[glyph * font.width + x] >> y) & 1)) continue;
          this.fill(
            left + position * LETTER_WIDTH + x * TEXT_SCALE,
            top + y * TEXT_SCALE,
            TEXT_SCALE,
            TEXT_SCALE,
            color,
          );
        }
      }
    }
  }

  /** `text` is stored in the file as PNG's keywords, and must be Latin-1. */
  png(text: Record<string, string>): Uint8Array {
    return encode({ width: this.#width, height: this.#height, channels: 3, data: this.#rgb, text });
  }
}
