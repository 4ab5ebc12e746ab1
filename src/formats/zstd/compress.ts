/** Makes one zstd frame. */
export type Compress = (bytes: Uint8Array) => Uint8Array;

const LEVEL = 1;

let loading: Promise<Compress> | undefined;

async function load(): Promise<Compress> {
  const { compress, init } = await import("@bokuweb/zstd-wasm");
  await init();
  return (bytes) => compress(bytes, LEVEL);
}

export function loadCompressor(): Promise<Compress> {
  loading ??= load();
  return loading;
}
