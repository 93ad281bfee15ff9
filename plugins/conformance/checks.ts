import { isDeepStrictEqual } from 'node:util';
import { describePlugin } from '../describe.js';
import type { SnapshotContent } from '../sdk/index.js';
import { CANCELED, type Bench, type Meddling } from './bench.js';
import { demand, demandFailure, demandResumed, demandSame, type Check } from './check.js';
import { fail, interrupted, interruptionChecks } from './interruptions.js';
import { pausingChecks } from './pausing.js';

/** What was seeded, and the last good snapshot of it. */
interface Seeded {
  data?: unknown;
  snapshot?: string;
}

/** The checks that apply to this plugin, in the order to run them. */
export function checksFor(bench: Bench): Check[] {
  const { fixture, plugin } = bench;
  const seeded: Seeded = {};

  async function roundTrip(): Promise<void> {
    const { snapshot, unreadable } = await bench.backUp();
    demand(unreadable.length === 0, `the snapshot is incomplete: ${unreadable.join('; ')}`);
    seeded.snapshot = snapshot;
    await demandResumed(bench);
    demandSame(await fixture.read(), seeded.data, 'after the backup the service holds');
    demandSame(
      await fixture.readRestored(await bench.restoreToFiles(snapshot)),
      seeded.data,
      'the restore holds',
    );
  }

  return [
    {
      name: 'its name and schema are fit for a coordinator',
      run: () => Promise.resolve().then(() => void describePlugin(plugin, '')),
    },
    {
      name: 'a backup restores to files as it was',
      always: true,
      async run() {
        await fixture.seed();
        seeded.data = await fixture.read();
        demand(seeded.data !== undefined, "the fixture's read gives nothing to compare");
        await roundTrip();
      },
    },
    ...interruptionChecks(bench),
    ...(bench.pauses ? pausingChecks(bench) : []),
    { name: 'after all that, a backup still restores', run: roundTrip },
    ...(plugin.restore ? liveRestoreChecks(bench, seeded) : []),
    ...(fixture.sabotage ? [sabotageCheck(bench)] : []),
  ];
}

function liveRestoreChecks(bench: Bench, seeded: Seeded): Check[] {
  const { fixture } = bench;

  async function restoreIntoEmpty(meddle?: Meddling): Promise<void> {
    demand(fixture.wipe !== undefined, 'the fixture needs wipe, since the plugin has a restore step');
    demand(seeded.snapshot, 'there is no snapshot to restore');
    await fixture.wipe();
    // A service that has been wiped may well refuse to be read.
    const left = await (async () => await fixture.read())().catch(() => undefined);
    demand(!isDeepStrictEqual(left, seeded.data), "the fixture's wipe changed nothing");
    await bench.restoreLive(seeded.snapshot, true, meddle);
  }

  const cutBy =
    (interrupt?: () => void): Meddling =>
    (plugin, cancel) => ({
      restore: (context) =>
        plugin.restore?.({ ...context, snapshot: cut(context.snapshot, interrupt ?? cancel) }),
    });

  return [
    {
      name: 'a live restore fails if the snapshot cannot be read to its end',
      async run() {
        let reached = false;
        await demandFailure(restoreIntoEmpty(cutBy(() => ((reached = true), fail()))));
        demand(reached, 'the restore failed before it read the snapshot');
      },
    },
    { name: 'a cancel stops a live restore', run: () => demandFailure(restoreIntoEmpty(cutBy()), CANCELED) },
    {
      name: 'a live restore brings the service back as it was',
      async run() {
        await restoreIntoEmpty();
        demandSame(await fixture.read(), seeded.data, 'the service holds');
      },
    },
    {
      name: 'a live restore replaces no data unless it may overwrite',
      async run() {
        demand(seeded.snapshot, 'there is no snapshot to restore');
        await demandFailure(bench.restoreLive(seeded.snapshot, false));
        demandSame(await fixture.read(), seeded.data, 'the service holds');
      },
    },
  ];
}

function cut(snapshot: SnapshotContent, interrupt: () => void): SnapshotContent {
  return {
    paths: snapshot.paths,
    open: async (name) => interrupted(await snapshot.open(name), interrupt),
    extract: () => Promise.resolve().then(interrupt).then(snapshot.extract),
  };
}

function sabotageCheck(bench: Bench): Check {
  return {
    name: 'a backup of a broken service fails',
    async run() {
      const before = await bench.snapshotCount();
      await bench.fixture.sabotage?.();
      await demandFailure(bench.backUp());
      demand((await bench.snapshotCount()) === before, 'a snapshot was saved');
    },
  };
}
