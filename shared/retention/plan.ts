import { DAY, HOUR } from '../clock.js';
import type { Retention } from './policy.js';

export interface Candidate {
  id: string;
  /** Retention applies to each source by itself. */
  source: string;
  time: Date;
  complete: boolean;
  /** Reasons to keep it that do not come from the rules, such as a pin. */
  keptFor?: string[];
}

export interface Verdict<Item extends Candidate = Candidate> {
  snapshot: Item;
  /** Why it stays. With none, it goes. */
  reasons: string[];
}

export const NEWEST_COMPLETE = 'newest complete';

/** Two machines' clocks may differ by this much before a snapshot counts as dated in the future. */
const CLOCK_SLACK = HOUR;

function isoDate(time: Date): string {
  return time.toISOString().slice(0, 10);
}

/** Each rule keeps the newest snapshot of each of its periods, which are in UTC. Weeks start on Monday. */
const RULES: Record<keyof Retention, (snapshot: Candidate) => string> = {
  keep_last: ({ id }) => id,
  keep_daily: ({ time }) => isoDate(time),
  keep_weekly: ({ time }) =>
    `week of ${isoDate(new Date(time.getTime() - ((time.getUTCDay() + 6) % 7) * DAY))}`,
  keep_monthly: ({ time }) => isoDate(time).slice(0, 7),
  keep_yearly: ({ time }) => isoDate(time).slice(0, 4),
};

/**
 * Decides which snapshots stay, and why; newest first. Rules count periods that have a backup, never
 * ages, so a dead machine's history stays. A source's newest complete snapshot stays under any policy.
 */
export function planRetention<Item extends Candidate>(
  snapshots: Item[],
  policy: Retention,
  now: Date,
): Verdict<Item>[] {
  const verdicts = snapshots
    .toSorted((a, b) => b.time.getTime() - a.time.getTime() || (a.id < b.id ? 1 : -1))
    .map((snapshot) => ({ snapshot, reasons: [...(snapshot.keptFor ?? [])] }));

  const bySource = new Map<string, Verdict[]>();
  for (const verdict of verdicts) {
    const { source, time } = verdict.snapshot;
    // It takes no rule's place, or one wrong clock would push the real backups out.
    if (time.getTime() > now.getTime() + CLOCK_SLACK) verdict.reasons.push('dated in the future');
    else if (!bySource.get(source)?.push(verdict)) bySource.set(source, [verdict]);
  }
  for (const series of bySource.values()) judgeSource(series, policy);
  return verdicts;
}

function judgeSource(series: Verdict[], policy: Retention): void {
  const complete = series.filter(({ snapshot }) => snapshot.complete);
  const newest = complete[0];
  newest?.reasons.push(NEWEST_COMPLETE);
  const sinceThen = newest ? series.slice(0, series.indexOf(newest)) : series;
  const earlier = series.slice(sinceThen.length);

  for (const [rule, periodOf] of Object.entries(RULES) as [keyof Retention, (typeof RULES)['keep_last']][]) {
    const keep = (verdicts: Verdict[], note = ''): void => {
      for (const [position, { snapshot, reasons }] of verdicts.entries()) {
        reasons.push(`${rule} (${rule === 'keep_last' ? position + 1 : periodOf(snapshot)}${note})`);
      }
    };
    keep(newestOfEachPeriod(complete, periodOf, policy[rule]));
    keep(newestOfEachPeriod(sinceThen, periodOf, policy[rule]), ', incomplete');
    if (rule === 'keep_last') continue;
    // Months of incomplete backups are the only history of those months, and one complete run must not end it.
    const covered = new Set(complete.map(({ snapshot }) => periodOf(snapshot)));
    const recent = newestOfEachPeriod(earlier, periodOf, policy[rule]);
    keep(
      recent.filter(({ snapshot }) => !covered.has(periodOf(snapshot))),
      ', incomplete',
    );
  }
}

function newestOfEachPeriod(
  series: Verdict[],
  periodOf: (snapshot: Candidate) => string,
  count: number,
): Verdict[] {
  const byPeriod = new Map<string, Verdict>();
  for (const verdict of series) {
    if (byPeriod.size >= count) break;
    const period = periodOf(verdict.snapshot);
    if (!byPeriod.has(period)) byPeriod.set(period, verdict);
  }
  return [...byPeriod.values()];
}
