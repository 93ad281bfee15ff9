/**
 * Work that runs in the background, a bounded amount at a time. Its first failure stops new work,
 * and surfaces only once the rest has ended, so that nothing still uses what the caller then closes.
 */
export class TaskGroup {
  private readonly running = new Set<Promise<void>>();
  private failure?: { error: unknown };
  private load = 0;

  /** Tasks start while those under way weigh less than `limit` together. */
  constructor(private readonly limit: number) {}

  /** Resolves once the task has started. Throws, without starting it, if an earlier one failed. */
  async start(task: () => Promise<unknown>, weight = 1): Promise<void> {
    while (this.load >= this.limit && !this.failure) await Promise.race(this.running);
    if (this.failure) return this.finish();
    const ended: Promise<void> = task()
      .catch((error: unknown) => (this.failure ??= { error }))
      .then(() => {
        this.running.delete(ended);
        this.load -= weight;
      });
    this.running.add(ended);
    this.load += weight;
  }

  async finish(): Promise<void> {
    await this.settle();
    if (this.failure) throw this.failure.error;
  }

  /** Waits for the running tasks, whatever becomes of them. */
  async settle(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }
}

/** Maps with at most `limit` calls under way, and the same care on failure as a `TaskGroup`. */
export async function mapInGroup<T, R>(
  items: readonly T[],
  limit: number,
  map: (item: T) => Promise<R>,
  weightOf?: (item: T) => number,
): Promise<R[]> {
  const results = new Array<R>(items.length);
  const group = new TaskGroup(limit);
  for (const [position, item] of items.entries()) {
    await group.start(async () => (results[position] = await map(item)), weightOf?.(item));
  }
  await group.finish();
  return results;
}
