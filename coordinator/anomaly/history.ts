import type { Context } from '../context.js';
import { parentSnapshot } from '../repositories/snapshots.js';
import type { Baseline } from './churn.js';
import { judgeRun, type Run, type Suspicion } from './rule.js';

/** Two days of runs every 15 minutes, so that there is a habit beyond any spree. */
const RUNS_CONSIDERED = 200;

/** Always the source's newest snapshot, whichever the agent names as its parent. */
export async function baselineOf(
  context: Context,
  deviceId: string,
  source: string,
): Promise<Baseline | undefined> {
  const newest = await parentSnapshot(context, deviceId, source);
  if (!newest) return undefined;
  const { snapshot_id: id, time, tree, figures } = newest;
  return { id, time, tree, files: figures.files, bytes: figures.bytesTotal };
}

/** Applies the rule to a run that is not in the catalogue yet. */
export async function examineRun(
  { db }: Context,
  device_id: string,
  source: string,
  run: Run,
): Promise<Suspicion | undefined> {
  const { scrambled, erased } = run.churn;
  if (scrambled.files + scrambled.bytes + erased.files + erased.bytes === 0) return undefined;
  const [record, snapshots] = await Promise.all([
    db.repositories.findOne({ _id: device_id }, { projection: { anomalies: 1, cleared_anomalies: 1 } }),
    db.snapshots
      .find({ device_id, 'source.name': source }, { projection: { time: 1, churn: 1 } })
      .sort({ time: -1 })
      .limit(RUNS_CONSIDERED)
      .toArray(),
  ]);
  const open = (record?.anomalies ?? []).map((hold) => ({ ...hold, cleared_at: run.time, expected: false }));
  const holds = [...open, ...(record?.cleared_anomalies ?? [])].filter((hold) => hold.source === source);
  const earlier = snapshots.flatMap(({ time, churn }): Run[] => {
    const hold = holds.find(({ last_good, cleared_at }) => last_good.time < time && time <= cleared_at);
    return churn ? [{ time, churn, standing: hold && (hold.expected ? 'expected' : 'suspect') }] : [];
  });
  return judgeRun(run, earlier);
}
