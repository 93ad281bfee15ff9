import pLimit from 'p-limit';
import { hasCode, messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import { VERSION } from '../version.js';
import { confirmDamage } from './damage.js';
import {
  DOCUMENT_READS,
  readDocument,
  sealDocument,
  storeDocument,
  type SealedDocument,
} from './documents.js';
import { isId, listFiles, type Id } from './layout.js';
import type { Repository } from './repository.js';

/** What a backup found and did. */
export interface Figures {
  files: number;
  bytesTotal: number;
  /** The size of the new and changed files, before deduplication and compression. */
  bytesTransferred: number;
  /** The size of the packs that it added. */
  bytesStored: number;
}

export interface Snapshot {
  id: Id;
  time: Date;
  tree: Id;
  paths: string[];
  hostname: string;
  tags: string[];
  parent?: Id;
  /** The name of the source that made it, under a coordinator. */
  source?: string;
  /** False if something that it was asked to hold could not be read. */
  complete: boolean;
  /** Absent from snapshots that restic wrote before 0.17. */
  totals?: Pick<Figures, 'files' | 'bytesTotal'>;
}

export interface NewSnapshot extends Omit<Snapshot, 'id' | 'tags' | 'totals'> {
  tags?: string[];
  excludes?: string[];
  figures: Figures;
}

interface StoredSnapshot {
  time: string;
  parent?: Id;
  tree: Id;
  paths: string[] | null;
  hostname?: string;
  excludes?: string[];
  tags?: string[];
  program_version?: string;
  summary?: { total_files_processed: number; total_bytes_processed: number; data_added_packed: number };
}

/** Tags with this prefix hold what the format has no field for. */
export const RESERVED_TAG_PREFIX = 'bkp:';
const INCOMPLETE_TAG = `${RESERVED_TAG_PREFIX}incomplete`;
const SOURCE_TAG = `${RESERVED_TAG_PREFIX}source=`;

/** Fixes a snapshot's bytes, and so its id, without storing it. */
export function sealSnapshot(repository: Repository, snapshot: NewSnapshot): SealedDocument {
  const { time, parent, tree, paths, hostname, excludes, source, figures } = snapshot;
  const tags = [...(snapshot.tags ?? [])];
  if (source !== undefined) tags.push(SOURCE_TAG + source);
  if (!snapshot.complete) tags.push(INCOMPLETE_TAG);
  const stored: StoredSnapshot = {
    time: time.toISOString(),
    parent,
    tree,
    paths,
    hostname,
    excludes,
    tags,
    program_version: `bkp ${VERSION}`,
    summary: {
      total_files_processed: figures.files,
      total_bytes_processed: figures.bytesTotal,
      data_added_packed: figures.bytesStored,
    },
  };
  return sealDocument(repository, stored);
}

/** The last step of a backup: its packs and their index must be stored already. Safe to repeat. */
export function storeSnapshot(repository: Repository, snapshot: SealedDocument): Promise<void> {
  return storeDocument(repository, 'snapshots', snapshot);
}

/** Oldest first. A snapshot that cannot be read is left out, and described to `onDamage`. */
export async function listSnapshots(
  repository: Repository,
  onDamage?: (message: string) => void,
): Promise<Snapshot[]> {
  const files = await listFiles(repository.storage, 'snapshots');
  const snapshots: Snapshot[] = [];
  await pLimit(DOCUMENT_READS).map(files.keys(), async (id) => {
    try {
      snapshots.push(await readSnapshot(repository, id));
    } catch (error) {
      await confirmDamage(repository, error);
      // One that was forgotten since the listing is not damage.
      if (!hasCode(error, 'object_missing')) onDamage?.(messageOf(error));
    }
  });
  await repository.cache?.keepOnly('snapshots', files);
  return snapshots.sort((a, b) => a.time.getTime() - b.time.getTime() || a.id.localeCompare(b.id));
}

/** `reference` is `latest` or the start of an id. */
export async function findSnapshot(repository: Repository, reference: string): Promise<Snapshot> {
  if (reference.toLowerCase() === 'latest') {
    const damage: string[] = [];
    const latest = (await listSnapshots(repository, (message) => damage.push(message))).at(-1);
    if (damage.length > 0) throw errors.latest_unknown(damage.join(' '));
    if (!latest) throw errors.snapshot_missing(reference);
    return latest;
  }
  return readSnapshot(repository, await findSnapshotId(repository, reference));
}

/** The one id that starts with `reference`, whether or not its snapshot can be read. */
export async function findSnapshotId(repository: Repository, reference: string): Promise<Id> {
  const wanted = reference.toLowerCase();
  const ids = [...(await listFiles(repository.storage, 'snapshots')).keys()];
  const [id, another] = ids.filter((each) => wanted !== '' && each.startsWith(wanted));
  if (id === undefined) throw errors.snapshot_missing(reference);
  if (another !== undefined) throw errors.snapshot_ambiguous(reference);
  return id;
}

export function readSnapshot(repository: Repository, id: Id): Promise<Snapshot> {
  return readDocument(repository, 'snapshots', id, (json) => {
    const { tree, parent, paths, hostname = '', tags = [], summary, ...stored } = json as StoredSnapshot;
    const time = new Date(stored.time);
    if (!isId(tree) || Number.isNaN(time.getTime())) throw new Error('it lacks a tree or a time');
    const texts: unknown[] = [hostname, parent ?? ''].concat(paths ?? [], tags);
    if (!Array.isArray(paths ?? []) || !Array.isArray(tags) || texts.some((text) => typeof text !== 'string'))
      throw new Error('it has a malformed field');
    const totals = { files: summary?.total_files_processed, bytesTotal: summary?.total_bytes_processed };
    return {
      id,
      time,
      tree,
      parent,
      paths: paths ?? [],
      hostname,
      tags,
      source: tags.find((tag) => tag.startsWith(SOURCE_TAG))?.slice(SOURCE_TAG.length),
      complete: !tags.includes(INCOMPLETE_TAG),
      totals:
        isCount(totals.files) && isCount(totals.bytesTotal) ? (totals as Snapshot['totals']) : undefined,
    };
  });
}

function isCount(value: unknown): boolean {
  return Number.isSafeInteger(value) && Number(value) >= 0;
}
