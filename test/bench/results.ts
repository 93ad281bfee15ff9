import { KINDS_OF_WORK, type Profile } from './limits.js';
import type { Measurement } from './measure.js';

/** A row of the table: some work, and how many times faster than the best of its peers bkp is to do it. */
export interface Row {
  name: string;
  target: number;
  peers: string[];
}

/** Two runs of one tool differ by up to 35%. */
const OUTPACED_AT = 1.4;
/** Speed that is bought with more storage than this does not count. */
const MOST_SIZE = 1.05;

export function printTable(headings: string[], rows: string[][]) {
  const lines = [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n${lines.join('\n')}`);
}

export const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 2 : 0)} MB`;
export const seconds = (value: number) => `${value.toFixed(2)} s`;
export const verdict = (target: string, isMet: boolean) => (isMet ? target : `${target}, **missed**`);

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function summarize(runs: Measurement[]): Measurement {
  return {
    wallSeconds: median(runs.map((run) => run.wallSeconds)),
    cpuSeconds: median(runs.map((run) => run.cpuSeconds)),
    peakBytes: Math.max(...runs.map((run) => run.peakBytes)),
    storedBytes: runs[0].storedBytes && median(runs.map((run) => run.storedBytes!)),
  };
}

/** One data set's timings, by row and contender. */
export class Results {
  private readonly runs = new Map<Row, Record<string, Measurement[]>>();
  readonly profiles = new Map<Row, Profile>();

  add(row: Row, contender: string, measurement: Measurement) {
    if (!this.runs.has(row)) this.runs.set(row, {});
    (this.runs.get(row)![contender] ??= []).push(measurement);
  }

  /** A peer so far behind the other that chance cannot explain it need not run again. */
  isOutpaced(row: Row, peer: string) {
    const runs = this.runs.get(row) ?? {};
    const timeOf = (name: string) => (runs[name] ? summarize(runs[name]).wallSeconds : NaN);
    return row.peers.some((other) => timeOf(peer) > OUTPACED_AT * timeOf(other));
  }

  print() {
    if (this.runs.size === 0) return;
    const pairs = ['CPU', 'Peak memory', 'Stored'].map((figure) => `${figure}, bkp / peer`);
    const rows = [...this.runs].map(([row, runs]) => cellsOf(row, runs));
    printTable(['Work', 'bkp', 'Faster peer', 'Other peer', 'Ratio', 'Target', ...pairs], rows);
    if (this.profiles.size === 0) return;
    printTable(
      ['CPU seconds', ...KINDS_OF_WORK, 'Floor', 'Floor / bkp', 'Ratio at the floor'],
      [...this.profiles].map(([row, profile]) => limitCellsOf(row, this.runs.get(row)!, profile)),
    );
  }
}

function cellsOf({ name, target, peers }: Row, runs: Record<string, Measurement[]>) {
  const ours = summarize(runs.bkp);
  const ranked = peers.map((peer) => ({ peer, ...summarize(runs[peer]) }));
  ranked.sort((a, b) => a.wallSeconds - b.wallSeconds);
  const [faster, other = ''] = ranked.map(({ peer, wallSeconds }) => {
    const count = runs[peer].length;
    return `${peer} ${seconds(wallSeconds)}${count < runs.bkp.length ? ` (of ${count})` : ''}`;
  });
  const ratio = ranked[0].wallSeconds / ours.wallSeconds;
  // The size to keep to is restic's, whichever peer is faster.
  const sized = ranked.find(({ peer }) => peer === 'restic') ?? ranked[0];
  return [
    ...[name, seconds(ours.wallSeconds), faster, other, `${ratio.toFixed(2)}×`],
    verdict(`${target}×`, ratio >= target && (ours.storedBytes ?? 0) <= MOST_SIZE * (sized.storedBytes ?? 0)),
    `${ours.cpuSeconds.toFixed(1)} / ${ranked[0].cpuSeconds.toFixed(1)} s`,
    `${megabytes(ours.peakBytes)} / ${megabytes(ranked[0].peakBytes)}`,
    ours.storedBytes ? `${megabytes(ours.storedBytes)} / ${megabytes(sized.storedBytes!)}` : '',
  ];
}

function limitCellsOf(row: Row, runs: Record<string, Measurement[]>, { spent, floorSeconds }: Profile) {
  const timeOf = (name: string) => summarize(runs[name]).wallSeconds;
  return [
    ...[row.name, ...spent.map((each) => each.toFixed(2)), seconds(floorSeconds)],
    `${Math.round((100 * floorSeconds) / timeOf('bkp'))}%`,
    `${(Math.min(...row.peers.map(timeOf)) / floorSeconds).toFixed(1)}×`,
  ];
}
