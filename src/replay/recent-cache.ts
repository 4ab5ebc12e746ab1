/** Keeps the values that were used last, up to a total weight. The newest one always stays. */
export class RecentCache<Key, Value> {
  readonly #entries = new Map<Key, { value: Value; weight: number }>();
  limit: number;
  readonly #onDrop: ((value: Value) => void) | undefined;
  #weight = 0;

  constructor(limit: number, onDrop?: (value: Value) => void) {
    this.limit = limit;
    this.#onDrop = onDrop;
  }

  get(key: Key, weight: number, create: () => Value): Value {
    const entry = this.#entries.get(key) ?? { value: create(), weight };
    if (!this.#entries.delete(key)) this.#weight += weight;
    // Finding the oldest entry of a Map steps over all that were deleted, so it is done only when needed.
    if (this.#weight > this.limit) this.#dropOldest();
    this.#entries.set(key, entry);
    return entry.value;
  }

  #dropOldest(): void {
    for (const [oldKey, old] of this.#entries) {
      if (this.#weight <= this.limit) break;
      this.#entries.delete(oldKey);
      this.#weight -= old.weight;
      this.#onDrop?.(old.value);
    }
  }
}
