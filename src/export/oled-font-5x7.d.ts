declare module "oled-font-5x7" {
  /** A byte per column of each glyph in `lookup`, with the top row in the lowest bit. */
  const font: { width: number; height: number; fontData: number[]; lookup: string[] };
  export default font;
}
