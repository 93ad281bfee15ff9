import { randomInt } from 'node:crypto';
import { claimedContentLength, readContent } from '../../shared/browse/content.js';
import { walkTree, type WalkedEntry } from '../../shared/browse/walk.js';
import type { Id } from '../../shared/repository/layout.js';
import { MIB } from '../../shared/sizes.js';
import type { Soundness } from './soundness.js';

const FILES_PER_SOURCE = 100;
const BYTES_PER_SOURCE = 32 * MIB;

export interface Rebuilt {
  passed: boolean;
  files: number;
  bytes: number;
}

/**
 * Rebuilds files of a snapshot, chosen afresh each time, as a download would: every piece is fetched,
 * decrypted, decompressed and held against the hash that the backup recorded. It keeps none of them.
 * The tree must just have passed its audit.
 */
export async function drill(reader: Soundness, tree: Id): Promise<Rebuilt> {
  const rebuilt = { passed: true, files: 0, bytes: 0 };
  for (const content of withinAllowance(reader, await sampleFiles(reader, tree))) {
    try {
      for await (const piece of readContent(reader, content)) rebuilt.bytes += piece.length;
      rebuilt.files++;
    } catch (error) {
      await reader.suspect('data', content);
      const isLost = (id: Id): boolean => !reader.inventory.index.locate('data', id).some(reader.isSound);
      // It reads well the second time, so this was no damage, and no proof either.
      if (!content.some(isLost)) throw error;
      rebuilt.passed = false;
    }
  }
  return rebuilt;
}

/** The content of some files that have any, in random order. Each is as likely as any other. */
async function sampleFiles(reader: Soundness, tree: Id): Promise<Id[][]> {
  const sample: Id[][] = [];
  let seen = 0;
  // Trees that repeat one another can describe any number of entries.
  const entered = new Set<Id | undefined>();
  const enter = ({ node }: WalkedEntry): boolean => entered.size < entered.add(node.subtree).size;
  for await (const { node } of walkTree(reader, tree, { enter, readAhead: true })) {
    if (node.content.length === 0) continue;
    const position = randomInt(++seen);
    if (position >= FILES_PER_SOURCE) continue;
    if (sample.length < FILES_PER_SOURCE) sample.push(sample[position] ?? node.content);
    sample[position] = node.content;
  }
  return sample;
}

/** The files that fit whole, and with the room that is left, a stretch of one that does not. */
function withinAllowance(reader: Soundness, sample: Id[][]): Id[][] {
  const chosen: Id[][] = [];
  let room = BYTES_PER_SOURCE;
  let large: Id[] | undefined;
  for (const content of sample) {
    const size = claimedContentLength(reader, content);
    if (size > room) large ??= content;
    else {
      chosen.push(content);
      room -= size;
    }
  }
  if (!large) return chosen;
  const start = randomInt(large.length);
  let end = start;
  do room -= reader.claimedLength(large[end++]!);
  while (room > 0 && end < large.length);
  return [...chosen, large.slice(start, end)];
}
