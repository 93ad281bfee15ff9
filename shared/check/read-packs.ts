import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { confirmDamage } from '../repository/damage.js';
import { keyOf, shortId, type Id } from '../repository/layout.js';
import { blobsIn, readPack, type Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import { WorkerPool } from '../threads/pool.js';
import { mapInGroup } from '../threads/task-group.js';
import { createTasks } from './tasks.js';

export interface PackFindings {
  /** What is wrong with each damaged pack. */
  faults: Map<Id, string>;
  /** By pack, the blobs that cannot be read. */
  badBlobs: Map<Id, Set<Id>>;
}

export interface ReadOptions {
  signal?: AbortSignal;
  onRead?: (pack: Pack) => void;
  /** For a caller that is a worker thread already, and is to use one core only. */
  onThisThread?: boolean;
}

/** Reads every byte of the packs, and holds each against its name, its header and the hash of each blob. */
export async function readPacks(
  repository: Repository,
  packs: Pack[],
  { signal, onRead, onThisThread }: ReadOptions,
): Promise<PackFindings> {
  const pool = onThisThread ? undefined : new WorkerPool<typeof createTasks>('check');
  pool?.setUp({ key: repository.key });
  const here = createTasks(repository);
  const faults = new Map<Id, string>();
  const badBlobs = new Map<Id, Set<Id>>();

  async function verify(pack: Pack): Promise<void> {
    const { id } = pack;
    const blobs = blobsIn(pack);
    badBlobs.set(id, new Set(blobs.map((blob) => blob.id)));
    const bytes = await repository.storage.read(keyOf('data', id));
    const stored = await readPack(repository.cipher, id, bytes.length, ({ offset, length }) =>
      Promise.resolve(bytes.subarray(offset, offset + length)),
    ).catch(() => undefined);
    const input = { id, bytes, blobs };
    const found = pool ? await pool.run('verifyPack', input, [bytes]) : here.verifyPack(input);
    if (found.badBlobs.length > 0) badBlobs.set(id, new Set(found.badBlobs));
    else badBlobs.delete(id);

    const damaged = (cause: string): Error => errors.data_damaged(`Pack ${shortId(id)}`, cause);
    if (found.badBlobs.length > 0)
      throw damaged(`${found.badBlobs.length} of its ${blobs.length} blobs cannot be read`);
    if (!found.matchesName) throw damaged('its content does not match its name');
    if (!stored?.header.equals(pack.header)) throw damaged('its header does not match the index');
  }

  try {
    // More than there are threads, so that reads are always under way.
    await mapInGroup(packs, (pool?.size ?? 1) + 2, async (pack) => {
      signal?.throwIfAborted();
      await verify(pack).catch(async (error: unknown) => {
        await confirmDamage(repository, error);
        faults.set(pack.id, messageOf(error));
      });
      onRead?.(pack);
    });
  } finally {
    await pool?.close();
  }
  return { faults, badBlobs };
}
