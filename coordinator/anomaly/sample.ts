import { idOf } from '../../shared/repository/layout.js';
import { amountBy, NOTHING, type Amount } from './churn.js';

const SIZE = 32;

interface Drawn<Item> {
  item: Item;
  bytes: number;
  weight: number;
  priority: number;
}

/**
 * A few files that stand for many, both in number and in bytes: priority sampling, where a file's weight is
 * its share of the source's files plus its share of the bytes.
 */
export class FileSample<Item> {
  readonly total = { ...NOTHING };
  /** Highest priority first, and one more than is used, which sets the bar that the others passed. */
  private readonly drawn: Drawn<Item>[] = [];

  constructor(private readonly source: Amount) {}

  get items(): Item[] {
    return this.drawn.slice(0, SIZE).map(({ item }) => item);
  }

  /** `identity` draws the lot, so that the same run is always judged the same. */
  add(item: Item, identity: string, bytes: number): void {
    this.total.files++;
    this.total.bytes += bytes;
    const weight = 1 / Math.max(this.source.files, 1) + bytes / Math.max(this.source.bytes, 1);
    const lot = (parseInt(idOf(Buffer.from(identity)).slice(0, 8), 16) + 1) / 2 ** 32;
    const priority = weight / lot;
    if (priority <= this.bar) return;
    this.drawn.push({ item, bytes, weight, priority });
    this.drawn.sort((a, b) => b.priority - a.priority).splice(SIZE + 1);
  }

  /** How much of all that was added passes the test. Exact while the sample holds everything. */
  estimate(test: (item: Item) => boolean): Amount {
    const used = this.drawn.slice(0, SIZE);
    return amountBy((unit) => {
      const sumOf = (some: Drawn<Item>[]): number =>
        some.reduce(
          (sum, { bytes, weight }) => sum + (unit === 'files' ? 1 : bytes) * Math.max(1, this.bar / weight),
          0,
        );
      return Math.round(
        (this.total[unit] * sumOf(used.filter(({ item }) => test(item)))) / (sumOf(used) || 1),
      );
    });
  }

  private get bar(): number {
    return this.drawn[SIZE]?.priority ?? 0;
  }
}
