import assert from 'node:assert/strict';
import { MINUTE } from '../../../shared/clock.js';
import { groupBy } from '../../../shared/group-by.js';
import { batchesOf } from '../../../coordinator/database/batches.js';
import { newJob } from '../../../coordinator/jobs/job.js';
import { nextOccurrence } from '../../../coordinator/scheduling/occurrences.js';
import { until } from '../../harness/processes.js';
import { median, printTable } from '../results.js';
import { duration, judged, LARGE, number, timed, withFleet, worstLatency, type Fleet } from './bench.js';

const BATCH = 5000;

/** The whole fleet falls due in the same minute. */
export async function benchQueueing(seeds: string, rounds: number) {
  const [ours, bare, latencies]: number[][] = [[], [], []];
  const compare = async (fleet: Fleet) => {
    const { db, pids } = fleet;
    const devices = await db.devices.countDocuments({ deleted: false });
    for (let turn = 0; turn < 2 * rounds; turn++) {
      // Frozen, so that it neither starts on half of the fleet nor competes with the bare writes.
      process.kill(pids[0], 'SIGSTOP');
      const due = new Date(Date.now() - MINUTE);
      await db.jobs.deleteMany({ state: 'pending' });
      await db.devices.updateMany({ deleted: false }, { $set: { next_due_at: due } });
      await db.devices.db.admin().command({ fsync: 1 });
      if (turn % 4 === 0 || turn % 4 === 3) {
        bare.push(await bareWrites(fleet, due));
      } else {
        process.kill(pids[0], 'SIGCONT');
        const queueing = timed(() => until(async () => !(await db.devices.findOne({ next_due_at: due }))));
        latencies.push(await worstLatency(fleet, queueing));
        ours.push(await queueing);
      }
      assert.equal(await db.jobs.countDocuments({ state: 'pending' }), devices);
    }
    return devices;
  };
  const devices = await withFleet(seeds, LARGE, compare, { BKP_SCHEDULER_TICK_SECONDS: '1' });

  const [a, b] = [median(ours), median(bare)];
  printTable(
    ['Queueing', 'bkp', 'Bare bulk writes', 'Ratio', 'Target', 'Slowest API answer meanwhile'],
    [
      [
        `${number(devices)} devices due together`,
        duration(a),
        duration(b),
        ...judged(a, b, 1.5),
        duration(Math.max(...latencies)),
      ],
    ],
  );
}

/** The same writes to the same collections, with all reading and deciding done beforehand. */
async function bareWrites({ db }: Fleet, due_at: Date) {
  const now = new Date();
  const devices = await db.devices
    .find({ next_due_at: due_at }, { projection: { tenant_id: 1, schedule: 1 } })
    .toArray();
  const batches = [...batchesOf(devices, BATCH)].map((batch) => ({
    jobs: batch.map((device) => ({ ...newJob(device, 'backup', now), due_at })),
    moves: [...groupBy(batch, ({ schedule }) => schedule!)].map(([schedule, alike]) => ({
      updateMany: {
        filter: { _id: { $in: alike.map(({ _id }) => _id) } },
        update: { $set: { next_due_at: nextOccurrence(schedule, now) } },
      },
    })),
  }));
  return timed(async () => {
    for (const { jobs, moves } of batches) {
      await db.jobs.insertMany(jobs, { ordered: false });
      await db.devices.bulkWrite(moves, { ordered: false });
    }
  });
}
