import { messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { confirmDamage } from '../repository/damage.js';
import { DOCUMENT_READS } from '../repository/documents.js';
import { keyOf, shortId, type Id } from '../repository/layout.js';
import { blobsIn, readPack, type Pack } from '../repository/pack.js';
import type { Repository } from '../repository/repository.js';
import { MIB } from '../sizes.js';
import { mapInGroup } from '../threads/task-group.js';
import { onThisThread, type Verifiers } from './verifiers.js';

const USUAL_PACK_BYTES = 16 * MIB;

export interface PackFindings {
  /** What is wrong with each damaged pack. */
  faults: Map<Id, string>;
  /** By pack, the blobs that cannot be read. */
  badBlobs: Map<Id, Set<Id>>;
}

export interface ReadOptions {
  signal?: AbortSignal;
  onRead?: (pack: Pack) => void;
  verifiers?: Verifiers;
}

/** Reads every byte of the packs, and holds each against its name, its header and the hash of each blob. */
export async function readPacks(
  repository: Repository,
  packs: Pack[],
  { signal, onRead, verifiers = onThisThread(repository) }: ReadOptions = {},
): Promise<PackFindings> {
  const faults = new Map<Id, string>();
  const badBlobs = new Map<Id, Set<Id>>();

  async function verify(pack: Pack): Promise<void> {
    const { id } = pack;
    const bytes = await repository.storage.read(keyOf('data', id)).catch((error: unknown) => {
      badBlobs.set(id, new Set(blobsIn(pack).map((blob) => blob.id)));
      throw error;
    });
    const stored = await readPack(repository.cipher, id, bytes.length, ({ offset, length }) =>
      Promise.resolve(bytes.subarray(offset, offset + length)),
    ).catch(() => undefined);
    const found = await verifiers.run('verifyPack', { pack, bytes }, [bytes]);
    if (found.badBlobs.length > 0) badBlobs.set(id, new Set(found.badBlobs));

    const damaged = (cause: string): Error => errors.data_damaged(`Pack ${shortId(id)}`, cause);
    if (found.badBlobs.length > 0)
      throw damaged(`${found.badBlobs.length} of its ${blobsIn(pack).length} blobs cannot be read`);
    if (!found.matchesName) throw damaged('its content does not match its name');
    if (!stored?.header.equals(pack.header)) throw damaged('its header does not match the index');
  }

  async function judge(pack: Pack): Promise<void> {
    signal?.throwIfAborted();
    await verify(pack).catch(async (error: unknown) => {
      await confirmDamage(repository, error);
      faults.set(pack.id, messageOf(error));
    });
    onRead?.(pack);
  }

  // More than there are threads, so that reads are always under way, and many more where packs are small.
  const bytesAtOnce = (verifiers.size + 2) * USUAL_PACK_BYTES;
  await mapInGroup(packs, bytesAtOnce, judge, ({ size }) =>
    Math.max(size, Math.ceil(bytesAtOnce / DOCUMENT_READS)),
  );
  return { faults, badBlobs };
}
