import assert from 'node:assert/strict';
import { MINUTE } from '../../../shared/clock.js';
import { groupBy } from '../../../shared/group-by.js';
import { batchesOf } from '../../../coordinator/database/batches.js';
import { newJob } from '../../../coordinator/jobs/job.js';
import { nextOccurrence } from '../../../coordinator/scheduling/occurrences.js';
import { until } from '../../harness/processes.js';
import { median, printTable } from '../results.js';
import {
  cpuUsed,
  duration,
  judged,
  LARGE,
  number,
  ratio,
  timed,
  withFleet,
  worstLatency,
  type Fleet,
} from './bench.js';

const BATCH = 5000;
const sum = ([client, mongod]: number[]) => client + mongod;

/** The whole fleet falls due in the same minute. */
export async function benchQueueing(seeds: string, rounds: number) {
  const [ours, bare, latencies, ourCpu, bareCpu]: number[][] = [[], [], [], [], []];
  const compare = async (fleet: Fleet) => {
    const { db, pids } = fleet;
    const devices = await db.devices.countDocuments({ deleted: false });
    await until(async () => !(await db.devices.findOne({ next_due_at: { $lte: new Date() } })));
    for (let turn = 0; turn < 2 * rounds; turn++) {
      // Frozen, so that it neither starts on half of the fleet nor competes with the bare writes.
      process.kill(pids[0], 'SIGSTOP');
      const due = new Date(Date.now() - MINUTE);
      await db.devices.updateMany({ deleted: false }, { $set: { next_due_at: due } });
      // Afterwards, since the coordinator may have had an insert under way.
      await db.jobs.deleteMany({ state: 'pending' });
      await db.devices.db.admin().command({ fsync: 1 });
      if (turn % 4 === 0 || turn % 4 === 3) {
        const write = await bareWrites(fleet, due);
        const writing = timed(write);
        bareCpu.push(sum(await cpuUsed([process.pid, pids[1]], () => writing)));
        bare.push(await writing);
      } else {
        process.kill(pids[0], 'SIGCONT');
        const queueing = timed(() => until(async () => !(await db.devices.findOne({ next_due_at: due }))));
        const [cpu, worst] = await Promise.all([
          cpuUsed(pids, () => queueing),
          worstLatency(fleet, queueing),
        ]);
        ourCpu.push(sum(cpu));
        latencies.push(worst);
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
      [
        'CPU, with mongod',
        duration(median(ourCpu)),
        duration(median(bareCpu)),
        ratio(median(ourCpu), median(bareCpu)),
        '',
        '',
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
  return async () => {
    for (const { jobs, moves } of batches) {
      await db.jobs.insertMany(jobs, { ordered: false });
      await db.devices.bulkWrite(moves, { ordered: false });
    }
  };
}
