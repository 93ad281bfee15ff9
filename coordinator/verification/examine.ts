import { sum } from '../../shared/prune/plan.js';
import { takeInventory } from '../../shared/repository/inventory.js';
import { keyOf, listFiles, type Id } from '../../shared/repository/layout.js';
import type { Pack } from '../../shared/repository/pack.js';
import type { Storage } from '../../shared/storage/storage.js';
import { drill, type Rebuilt } from './drill.js';
import { openOrFault, storageFaults, unreadableSnapshots } from './faults.js';
import { findHits, type Listed } from './hits.js';
import { Soundness } from './soundness.js';
import type { Fault, SnapshotDamage } from './state.js';

/** What one turn is to do. */
export interface Orders {
  /** From the catalogue, read before anything in storage. */
  snapshots: Listed[];
  condemned: Set<string>;
  /** The keys of packs that earlier turns found damaged. */
  unsound: string[];
  /** Whether earlier turns left any damage on a snapshot or on the device. */
  wasDamaged: boolean;
  drill: boolean;
  slice?: { after: Id; bytes: number };
}

/** All that is wrong with the repository, as far as its packs have been read. It replaces what was known. */
export interface Findings {
  faults: Fault[];
  hits: Map<Id, SnapshotDamage>;
  /** Absent if the repository would not open. */
  packs?: { bytes: number; unsound: string[]; sound: string[] };
  slice?: { after: Id; bytes: number; bytesLeft: number };
  drill?: Rebuilt;
}

const WHOLLY_LOST: SnapshotDamage = { whole: true, count: 0, paths: [] };
/** Each turn reads the whole index. A slice is at least this many times that, or a pass would read little else. */
const SLICE_TO_INDEX = 4;

/** One turn's reading. It writes nothing, and throws if storage is out of reach. */
export async function examine(storage: Storage, password: string, orders: Orders): Promise<Findings> {
  const { snapshots, condemned } = orders;
  const { repository, faults: keyFaults } = await openOrFault(storage, password);
  if (!repository) {
    const hits = new Map(snapshots.map(({ id }) => [id, WHOLLY_LOST]));
    return { faults: keyFaults, hits, drill: { passed: false, files: 0, bytes: 0 } };
  }
  const stored = await listFiles(storage, 'snapshots');
  const inventory = await takeInventory(repository, { salvage: true, keepHeaders: true });
  const reader = new Soundness(repository, inventory);
  await reader.readRemnants();
  await reader.readWhole(orders.unsound.map((key) => key.slice(-64)));
  const slice = orders.slice && (await readSlice(reader, orders.slice));

  const newest = snapshots.filter((snapshot) => snapshot.newest);
  const drilled = orders.drill ? await drillAll(reader, newest) : undefined;

  // Reading every snapshot's trees is dear, so it waits for the end of a pass, or for a sign of trouble.
  const thorough =
    orders.wasDamaged ||
    slice?.bytesLeft === 0 ||
    drilled?.passed === false ||
    storageFaults(reader, condemned, { filesLost: false, packs: new Set() }).length > 0;
  const opened = snapshots.filter(({ id, newest }) => thorough || newest || !stored.has(id));
  const unreadable = await unreadableSnapshots(
    repository,
    opened.map(({ id }) => id),
  );
  const readable = snapshots.filter(({ id }) => !unreadable.has(id));
  const { hits, reliance } = await findHits(reader, thorough ? readable : []);
  const faults = [...keyFaults, ...storageFaults(reader, condemned, reliance)];
  for (const { id, forgotten } of snapshots) {
    const message = unreadable.get(id);
    if (message === undefined) continue;
    hits.set(id, WHOLLY_LOST);
    faults.push({ key: keyOf('snapshots', id), message, harmless: forgotten });
  }

  const packsThatAre = (sound: boolean): string[] =>
    [...reader.verdicts].flatMap(([id, fault]) => ((fault === null) === sound ? [keyOf('data', id)] : []));
  return {
    faults,
    hits,
    packs: {
      bytes: sum(reader.packs.values(), ({ size }) => size),
      unsound: packsThatAre(false),
      sound: packsThatAre(true),
    },
    slice,
    drill: drilled && { ...drilled, passed: drilled.passed && !newest.some(({ id }) => hits.has(id)) },
  };
}

async function readSlice(
  reader: Soundness,
  { after, bytes: allowed }: NonNullable<Orders['slice']>,
): Promise<Findings['slice']> {
  const ahead = [...reader.packs.values()]
    .filter(({ id }) => id > after)
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const limit = Math.max(allowed, SLICE_TO_INDEX * sum(reader.packs.values(), ({ header }) => header.length));
  const taken: Pack[] = [];
  let bytes = 0;
  for (const pack of ahead) {
    if (bytes >= limit) break;
    taken.push(pack);
    bytes += pack.size;
  }
  await reader.readWhole(taken.map(({ id }) => id));
  return { after: taken.at(-1)?.id ?? after, bytes, bytesLeft: sum(ahead, ({ size }) => size) - bytes };
}

async function drillAll(reader: Soundness, newest: Listed[]): Promise<Rebuilt> {
  const { hits } = await findHits(reader, newest);
  const total = { passed: hits.size === 0, files: 0, bytes: 0 };
  for (const { tree } of newest.filter(({ id }) => !hits.has(id))) {
    const { passed, files, bytes } = await drill(reader, tree);
    total.passed &&= passed;
    total.files += files;
    total.bytes += bytes;
  }
  return total;
}
