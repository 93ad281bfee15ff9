import { BlobScale } from '../../shared/backup/growth.js';
import { diffTrees, type NodePair } from '../../shared/browse/diff.js';
import { hasCode } from '../../shared/coded-error.js';
import { openBlob, plainLength } from '../../shared/repository/blob.js';
import type { BlobReader } from '../../shared/repository/blob-reader.js';
import type { Id } from '../../shared/repository/layout.js';
import type { TreeNode } from '../../shared/repository/node.js';
import { batchesOf } from '../database/batches.js';
import { amountBy, NOTHING, type Amount, type Baseline, type Churn } from './churn.js';
import { FileSample } from './sample.js';
import { HEAD_BYTES, textureJudge, type Texture } from './texture.js';

/** A run that loses less of its source than this is not worth reading any data for. */
const WORTH_A_LOOK = 0.01;
/** A file that shrinks to less than this share of itself was emptied. */
const EMPTIED = 0.1;
const BLOBS_AT_ONCE = 8;

/** The files whose content the new snapshot has under no name, each by its first blob. */
interface Losses {
  rewritten: FileSample<{ old: Id; current: Id }>;
  removed: FileSample<Id>;
  /** How many of the removed were copies of another lost file. */
  removedCopies: number;
  /** The first blobs of the files that moved. */
  moved: BlobScale;
  /** The first blobs that have been counted as a replacement. */
  replacements: BlobScale;
}

/** Compares an audited tree with the one before, by their content and by a sample of the data itself. */
export async function measureChurn(
  reader: BlobReader,
  { tree: previous, ...baseline }: Baseline,
  tree: Id,
  needed: Pick<BlobScale, 'has'>,
): Promise<Churn> {
  const changes = (): AsyncIterable<NodePair> => changesBetween(reader, previous, tree);
  const losses = await findLosses(reader, changes(), baseline, needed);
  const { rewritten, removed } = losses;
  const lost = amountBy((unit) => rewritten.total[unit] + removed.total[unit]);
  if (lost.files <= WORTH_A_LOOK * baseline.files && lost.bytes <= WORTH_A_LOOK * baseline.bytes) {
    return { baseline, scrambled: NOTHING, erased: NOTHING };
  }

  const added = new FileSample<Id>(baseline);
  if (removed.total.files > 0) await findAdditions(reader, changes(), losses, added);

  const oldHeads = await headsOf(reader, [...removed.items, ...rewritten.items.map(({ old }) => old)]);
  const newHeads = await headsOf(reader, [...added.items, ...rewritten.items.map(({ current }) => current)]);
  const judge = textureJudge([...oldHeads.values()]);
  // What cannot be opened is no better than ciphertext.
  const textureOf = (id: Id): Texture => (newHeads.has(id) ? judge(newHeads.get(id)!) : 'dense');
  const inPlace = (texture: Texture): Amount =>
    rewritten.estimate(({ current }) => textureOf(current) === texture);
  const elsewhere = (texture: Texture): Amount => added.estimate((id) => textureOf(id) === texture);

  // An upgrade removes files too, and brings as many that can be read.
  const unreplaced = amountBy((unit) => Math.max(removed.total[unit] - elsewhere('plain')[unit], 0));
  const renamed = amountBy((unit) => Math.min(unreplaced[unit], elsewhere('dense')[unit]));
  return {
    baseline,
    scrambled: amountBy((unit) => inPlace('dense')[unit] + renamed[unit]),
    erased: amountBy((unit) => inPlace('blank')[unit] + unreplaced[unit] - renamed[unit]),
  };
}

/** Enters each pair of trees once, since trees that repeat one another can describe millions of entries. */
function changesBetween(reader: BlobReader, previous: Id, tree: Id): AsyncIterable<NodePair> {
  const entered = new Set<string>();
  return diffTrees(reader, previous, tree, {
    enter: ({ before, after }) => entered.size < entered.add(`${before?.subtree} ${after?.subtree}`).size,
    unreadableIsEmpty: true,
  });
}

async function findLosses(
  reader: BlobReader,
  changes: AsyncIterable<NodePair>,
  source: Amount,
  needed: Pick<BlobScale, 'has'>,
): Promise<Losses> {
  const losses: Losses = {
    rewritten: new FileSample(source),
    removed: new FileSample(source),
    removedCopies: 0,
    moved: new BlobScale(reader.inventory.index),
    replacements: new BlobScale(reader.inventory.index),
  };
  const lost = new BlobScale(reader.inventory.index);
  for await (const { path, before, after } of changes) {
    const [old, current] = [before?.content[0], after?.content[0]];
    if (!before || old === undefined) continue;
    const middle = before.content[before.content.length >> 1]!;
    if (needed.has('data', old) && needed.has('data', middle)) {
      if (old !== current) losses.moved.add('data', old);
      continue;
    }
    const bytes = sizeOf(reader, before);
    const isCopy = lost.add('data', old) === 0;
    // One text written over many different files replaces one of them.
    const isReplaced =
      current !== undefined &&
      sizeOf(reader, after) >= EMPTIED * bytes &&
      (losses.replacements.add('data', current) > 0 || isCopy || current === old);
    if (isReplaced) losses.rewritten.add({ old, current }, path + current, bytes);
    else losses.removed.add(old, path + old, bytes);
    if (!isReplaced && isCopy) losses.removedCopies++;
  }
  return losses;
}

/** The files that could stand in for the removed. Copies, such as a note in every folder, only stand in for copies. */
async function findAdditions(
  reader: BlobReader,
  changes: AsyncIterable<NodePair>,
  { moved, replacements, removedCopies }: Losses,
  added: FileSample<Id>,
): Promise<void> {
  let copies = 0;
  for await (const { path, before, after } of changes) {
    const first = after?.content[0];
    if (first === undefined || before?.content.length || moved.has('data', first)) continue;
    if (replacements.add('data', first) === 0 && ++copies > removedCopies) continue;
    added.add(first, path + first, sizeOf(reader, after));
  }
}

/** From the blobs, not from what the node claims. Those of an old snapshot may be gone. */
function sizeOf({ inventory }: BlobReader, node: TreeNode | undefined): number {
  let bytes = 0;
  for (const id of node?.content ?? []) {
    const [copy] = inventory.index.locate('data', id);
    if (copy) bytes += plainLength(copy);
  }
  return bytes;
}

/** The start of each blob that can be opened. */
async function headsOf(reader: BlobReader, ids: Id[]): Promise<Map<Id, Buffer>> {
  const heads = new Map<Id, Buffer>();
  for (const batch of batchesOf(ids, BLOBS_AT_ONCE)) {
    for (const [id, blob] of (await reader.fetchData(batch)).blobs) {
      if (typeof blob === 'string') continue;
      try {
        heads.set(id, Buffer.from(openBlob(reader.repository.cipher, blob).subarray(0, HEAD_BYTES)));
      } catch (error) {
        if (!hasCode(error, 'data_damaged')) throw error;
      }
    }
  }
  return heads;
}
