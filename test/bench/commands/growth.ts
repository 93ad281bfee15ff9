import { bkp } from '../contenders.js';
import { measure, type Measurement, type Settings, type Surroundings } from '../measure.js';
import { megabytes, printTable, seconds } from '../results.js';

export type Timing = Pick<Measurement, 'wallSeconds'> & Partial<Measurement>;

/** A table of what each call takes at a usual size, and at ten times that. */
export class Growth {
  private readonly timings = new Map<string, Timing[]>();

  constructor(
    private readonly title: string,
    private readonly usual: number,
    private readonly unit: string,
  ) {}

  get sizes() {
    return [this.usual, 10 * this.usual];
  }

  add(name: string, timing: Timing) {
    this.timings.set(name, [...(this.timings.get(name) ?? []), timing]);
  }

  /** Gives a function that times `bkp`. Its first words name the row, and the others vary from run to run. */
  commandsWith(settings: Settings, surroundings: Surroundings = {}, where = '') {
    return async (words: string, ...more: string[]) => {
      const command = [...bkp.program, ...words.split(' '), ...more];
      this.add(`\`${words}\`${where}`, await measure(command, settings, surroundings));
    };
  }

  print() {
    const sizes = this.sizes.map((size) => `${size.toLocaleString('en')} ${this.unit}`);
    const rows = [...this.timings].map(([name, [usual, tenfold]]) => [
      ...[name, seconds(usual.wallSeconds), seconds(tenfold.wallSeconds)],
      `${(tenfold.wallSeconds / usual.wallSeconds).toFixed(1)}×`,
      tenfold.peakBytes ? `${seconds(tenfold.cpuSeconds!)}, ${megabytes(tenfold.peakBytes)}` : '',
    ]);
    printTable([this.title, ...sizes, 'Growth', 'CPU and memory, at the larger'], rows);
  }
}
