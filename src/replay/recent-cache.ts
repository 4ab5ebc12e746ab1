/** Keeps the values that were used last. */
export class RecentCache<Key, Value> {
  readonly #entries = new Map<Key, { value: Value; weight: number }>();
  #weight = 0;

  get(key: Key, create: () => Value, weight = 1): Value {
    const entry = this.#entries.get(key) ?? { value: create(), weight };
    if (!this.#entries.delete(key)) this.#weight += weight;
    this.#entries.set(key, entry);
    return entry.value;
  }

  /** Drops and returns the oldest values, until the rest weigh no more than `limit`. */
  trim(limit: number): Value[] {
    const dropped: Value[] = [];
    for (const [key, { value, weight }] of this.#entries) {
      if (this.#weight <= limit) break;
      this.#entries.delete(key);
      this.#weight -= weight;
      dropped.push(value);
    }
    return dropped;
  }
}
