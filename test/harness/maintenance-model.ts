import fc from 'fast-check';
import { expect } from 'vitest';
import type { Collections } from '../../coordinator/database/collections.js';
import { secureSnapshot } from '../../coordinator/maintenance/secure.js';
import { judgeSnapshots, retentionOf } from '../../coordinator/maintenance/verdicts.js';
import { DAY, HOUR } from '../../shared/clock.js';
import { hasCode } from '../../shared/coded-error.js';
import { SimulatedDevice } from './simulated-device.js';
import { noise } from './workbench.js';

/** Few names and few contents, so that data which was condemned keeps coming back. */
const edits = fc.array(fc.record({ name: fc.nat(11), version: fc.nat(5) }), { minLength: 1, maxLength: 8 });
/** Which storage call something else happens at. */
const call = fc.nat(70);

const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ kind: fc.constant('backup' as const), edits }) },
  {
    weight: 4,
    arbitrary: fc.record({ kind: fc.constant('wait' as const), days: fc.integer({ min: 1, max: 20 }) }),
  },
  {
    weight: 1,
    arbitrary: fc.record({
      kind: fc.constant('retention' as const),
      last: fc.integer({ min: 1, max: 4 }),
      weekly: fc.nat(3),
    }),
  },
  {
    weight: 1,
    arbitrary: fc.record({ kind: fc.constantFrom('pin' as const, 'unpin' as const), pick: fc.nat() }),
  },
  {
    weight: 1,
    arbitrary: fc.record({ kind: fc.constant('backup that sleeps' as const), edits, days: fc.nat(45) }),
  },
  {
    weight: 1,
    arbitrary: fc.record({ kind: fc.constant('crash in backup' as const), edits, call: fc.nat(30) }),
  },
  { weight: 3, arbitrary: fc.record({ kind: fc.constant('crash in maintenance' as const), call }) },
  {
    weight: 2,
    arbitrary: fc.record({ kind: fc.constant('backup during maintenance' as const), edits, call }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: fc.constant('maintenance during backup' as const),
      edits,
      call: fc.nat(30),
    }),
  },
);

type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

const CRASH = new Error('crash');

/** A refusal is safe, since the agent then tries again. */
function unlessRefused(error: unknown) {
  if (error !== CRASH && !hasCode(error, 'snapshot_data_missing', 'commits_busy')) throw error;
}

/** Runs `work`, and `intrude` at its nth storage call. After a crash, every later call fails too. */
async function interrupting(
  device: SimulatedDevice,
  call: number,
  work: () => Promise<unknown>,
  intrude?: () => Promise<unknown>,
) {
  let calls = 0;
  let intrusion: Promise<unknown> | undefined;
  device.storage.before = () => {
    if (calls++ < call) return;
    if (!intrude) throw CRASH;
    device.storage.before = undefined;
    return (intrusion = intrude().catch(unlessRefused));
  };
  await work().catch(unlessRefused);
  await intrusion;
  device.storage.before = undefined;
}

async function take(device: SimulatedDevice, step: Step) {
  const { db, owner } = device;
  const pruneNow = async () => {
    await db.repositories.updateOne({ _id: owner.device_id }, { $set: { prune_asked: true } });
    await device.maintain();
  };
  for (const { name, version } of 'edits' in step ? step.edits : []) {
    device.files.set(`folder${name % 3}/file${name}`, noise(20_000 + 5000 * name, `${name} ${version}`));
  }

  switch (step.kind) {
    case 'backup':
      return device.backUp();
    case 'wait':
      return device.wait(step.days * DAY);
    case 'retention':
      return device.setRetention({ keep_last: step.last, keep_weekly: step.weekly });
    case 'pin':
    case 'unpin': {
      const catalog = await device.catalog();
      const snapshot = catalog[step.pick % catalog.length];
      await db.snapshots.updateOne(
        { _id: snapshot._id },
        step.kind === 'pin' ? { $set: { pinned: true } } : { $unset: { pinned: true } },
      );
      return secureSnapshot(device.context, snapshot);
    }
    case 'backup that sleeps': {
      const { commit } = await device.upload();
      await device.wait(step.days * DAY);
      return commit().catch(unlessRefused);
    }
    case 'crash in backup':
      return interrupting(device, step.call, () => device.backUp());
    case 'crash in maintenance': {
      // At its next real work, which may be a deletion as well as a step.
      const idle = device.storage.requests.list;
      return interrupting(device, step.call, async () => {
        while (device.storage.requests.list === idle) await device.wait(6 * HOUR);
      });
    }
    case 'backup during maintenance':
      return interrupting(device, step.call, pruneNow, () => device.backUp());
    case 'maintenance during backup':
      return interrupting(device, step.call, () => device.backUp(), pruneNow);
  }
}

/** Random histories of backups, retention, pins, time, races and crashes. Nothing kept may ever be lost or unlocked. */
export async function checkMaintenanceModel(db: Collections, runs: { seed: number; numRuns: number }) {
  let number = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 60 }), async (steps) => {
      const device = await SimulatedDevice.add(db, { keep_last: 2 }, `model-${runs.seed}-${number++}`);
      device.files.set('folder0/constant', noise(50_000));
      await device.backUp();
      for (const each of steps) {
        const policy = async () => (await retentionOf(device.context, device.owner)).retention;
        const before = await device.catalog();
        await take(device, each);
        await device.expectAllRestore();

        // The coordinator comes back, and finishes what it had recorded.
        await device.commits.finishAbandoned();
        await device.maintain();
        expect(device.problem).toBeNull();
        await device.expectAllRestore();
        await device.expectKeptAreLocked();
        const verdicts = await judgeSnapshots(device.context, device.owner.device_id, await policy());
        expect(verdicts.filter(({ snapshot, reasons }) => reasons.length > 0 && snapshot.expires_at)).toEqual(
          [],
        );
        const listed = verdicts.map(({ snapshot }) => snapshot.id);
        expect(listed).toEqual(
          expect.arrayContaining(
            before
              .filter(({ pinned }) => pinned && each.kind !== 'unpin')
              .map(({ snapshot_id }) => snapshot_id),
          ),
        );
      }

      await device.expectResticAccepts();
      await device.wait(120 * DAY);
      await device.expectAllRestore();
      await device.expectResticAccepts();
      expect(device.storage.occupied).toBeLessThan(1.1 * (await device.freshSize()));
    }),
    { ...runs, endOnFailure: true },
  );
}
