/**
 * Limits how much runs at once, serving the newest request first. For a tree that means depth first,
 * which keeps few directories open and unfinished however wide it is.
 */
export class Slots<Resource = void> {
  private readonly waiting: ((resource: Resource) => void)[] = [];

  constructor(private readonly free: Resource[]) {}

  take(): Promise<Resource> {
    if (this.free.length > 0) return Promise.resolve(this.free.pop()!);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  give(resource: Resource): void {
    const next = this.waiting.pop();
    if (next) next(resource);
    else this.free.push(resource);
  }

  async use<T>(work: () => Promise<T>): Promise<T> {
    const resource = await this.take();
    try {
      return await work();
    } finally {
      this.give(resource);
    }
  }
}

export function plainSlots(count: number): Slots {
  return new Slots<void>(Array.from({ length: count }, () => undefined));
}
