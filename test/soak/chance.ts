import { hash } from 'node:crypto';

/** Random choices that a seed repeats. */
export class Chance {
  private drawn = 0;

  constructor(private readonly seed: string) {}

  /** From 0 up to, but not including, 1. */
  share() {
    return hash('sha256', `${this.seed} ${this.drawn++}`, 'buffer').readUInt32BE() / 2 ** 32;
  }

  between(least: number, beyond: number) {
    return least + Math.floor(this.share() * (beyond - least));
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.between(0, items.length)];
  }

  shuffled<Item>(items: readonly Item[]) {
    const ranked = items.map((item) => ({ item, rank: this.share() }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
