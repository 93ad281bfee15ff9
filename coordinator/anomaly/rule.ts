import { DAY } from '../../shared/clock.js';
import { MIB } from '../../shared/sizes.js';
import { amountBy, type Amount, type Churn } from './churn.js';

export const ANOMALY_KINDS = ['ransomware', 'wipe'] as const;

export interface Suspicion {
  kind: (typeof ANOMALY_KINDS)[number];
  /** Of the source's files or of its bytes, whichever tripped the rule by more. */
  share: number;
  last_good: { id: string; time: Date };
}

export interface Run {
  time: Date;
  churn: Churn;
  /** For a run under a hold: `expected` once an admin has called it normal. */
  standing?: 'suspect' | 'expected';
}

/** The shares of a source that trip the rule where it has no habit. One large deletion is many bytes, yet no wipe. */
const FLOORS: Record<Suspicion['kind'], Amount> = {
  ransomware: { files: 0.2, bytes: 0.4 },
  wipe: { files: 0.5, bytes: 0.9 },
};
/** Less than this is an ordinary edit, whatever share of a tiny source it is. */
const LEAST: Amount = { files: 5, bytes: MIB };
const TIMES_THE_HABIT = 3;
/** Encrypting takes time, and frequent runs each see a part of it. */
const SPREE = DAY;
/** What a run must destroy to be part of one. People delete a little all the time, but encrypt nothing. */
const SPREE_STEP: Record<Suspicion['kind'], number> = { ransomware: 0, wipe: 0.1 };

type Harm = (churn: Churn) => Amount;
const HARM: Record<Suspicion['kind'], Harm> = {
  ransomware: ({ scrambled }) => scrambled,
  wipe: ({ scrambled, erased }) => amountBy((unit) => scrambled[unit] + erased[unit]),
};

/** Whether a run looks like an attack, given the source's earlier runs, newest first. */
export function judgeRun(run: Run, earlier: Run[]): Suspicion | undefined {
  for (const kind of ANOMALY_KINDS) {
    const [worst] = (['files', 'bytes'] as const)
      .flatMap((unit) => judgeBy(kind, unit, run, earlier) ?? [])
      .sort((a, b) => b.share - a.share);
    if (worst) return worst;
  }
  return undefined;
}

function judgeBy(
  kind: Suspicion['kind'],
  unit: keyof Amount,
  run: Run,
  earlier: Run[],
): Suspicion | undefined {
  const harmOf = ({ churn }: Run): number => HARM[kind](churn)[unit];
  const shareOf = (each: Run): number => Math.min(harmOf(each) / Math.max(each.churn.baseline[unit], 1), 1);
  if (harmOf(run) === 0) return undefined;

  const lately = takeWhile(
    earlier,
    (each) => !each.standing && harmOf(each) > 0 && +run.time - +each.time < SPREE,
  );
  const habit = habitOf(earlier.slice(lately.length), shareOf);
  // Capped, so that a source which habitually loses a third of itself can still be seen to lose it all.
  const unusual = Math.min(TIMES_THE_HABIT * habit, 0.6 + habit / 2);
  const spree = takeWhile([run, ...lately], (each) => shareOf(each) > Math.max(unusual, SPREE_STEP[kind]));
  const first = spree.at(-1);
  if (!first) return undefined;

  const harm = spree.reduce((sum, each) => sum + harmOf(each), 0);
  const largest = Math.max(...spree.map(({ churn }) => churn.baseline[unit]), 1);
  const share = Math.min(Math.max(harm / largest, shareOf(run)), 1);
  if (harm < LEAST[unit] || share < FLOORS[kind][unit]) return undefined;
  const { id, time } = first.churn.baseline;
  return { kind, share, last_good: { id, time } };
}

/** The median run, which a slow attack cannot drag up, or the most that an admin has called normal. */
function habitOf(runs: Run[], shareOf: (run: Run) => number): number {
  const sharesOf = (standing: Run['standing']): number[] =>
    runs.filter((run) => run.standing === standing).map(shareOf);
  const usual = sharesOf(undefined).sort((a, b) => a - b);
  return Math.max(usual[(usual.length - 1) >> 1] ?? 0, ...sharesOf('expected'));
}

function takeWhile<Item>(items: Item[], test: (item: Item) => boolean): Item[] {
  const end = items.findIndex((item) => !test(item));
  return end < 0 ? items : items.slice(0, end);
}
