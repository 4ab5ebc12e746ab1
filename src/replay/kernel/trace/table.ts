// The table that holds the rays and their results. Threads may share one, and then write to different rows.

let address: usize = 0;
/** In rows. */
export let stride: usize = 0;

export function setTable(start: usize, strideRows: usize): void {
  address = start;
  stride = strideRows;
}

export function byteAt(column: usize, row: u32): usize {
  return address + column * stride + row;
}

export function shortAt(column: usize, row: u32): usize {
  return byteAt(column, row * 2);
}

export function wordAt(column: usize, row: u32): usize {
  return byteAt(column, row * 4);
}

export function pointAt(column: usize, row: u32): usize {
  return byteAt(column, row * 12);
}
