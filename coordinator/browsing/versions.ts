import { entryJson, type EntryJson } from '../../shared/browse/json.js';
import type { BytePath } from '../../shared/filesystem/byte-path.js';
import type { BlobReader } from '../../shared/repository/blob-reader.js';
import { confirmDamage } from '../../shared/repository/damage.js';
import type { Id } from '../../shared/repository/layout.js';
import { haveSameContent, type TreeNode } from '../../shared/repository/node.js';
import { batchesOf } from '../database/batches.js';
import { entryIfAny } from './queries.js';

const SNAPSHOTS_AT_ONCE = 4;

export interface VersionsQuery {
  path: BytePath;
  /** Newest first. */
  snapshots: { id: Id; tree: Id; source: string; time: string }[];
}

/** One content of a path, over consecutive snapshots of a source. The entry is as the newest of them has it. */
export interface Version extends EntryJson {
  snapshot: Id;
  source: string;
  first_seen_at: string;
  last_seen_at: string;
}

export interface Versions {
  items: Version[];
  /** The snapshots in which damage hides the path. */
  unreadable: Id[];
}

export async function versions(reader: BlobReader, { path, snapshots }: VersionsQuery): Promise<Versions> {
  const found: Versions = { items: [], unreadable: [] };
  async function nodeIn({ id, tree }: { id: Id; tree: Id }): Promise<TreeNode | undefined> {
    try {
      return (await entryIfAny(reader, tree, path))?.node;
    } catch (error) {
      await confirmDamage(reader.repository, error);
      found.unreadable.push(id);
      return undefined;
    }
  }

  const latest = new Map<string, { node: TreeNode; version: Version }>();
  for (const batch of batchesOf(snapshots, SNAPSHOTS_AT_ONCE)) {
    const nodes = await Promise.all(batch.map(nodeIn));
    for (const [position, { id, source, time }] of batch.entries()) {
      const node = nodes[position];
      const newer = latest.get(source);
      if (!node) {
        latest.delete(source);
      } else if (newer && haveSameContent(newer.node, node) && newer.node.subtree === node.subtree) {
        newer.version.first_seen_at = time;
      } else {
        const version = {
          ...entryJson(path, node),
          snapshot: id,
          source,
          first_seen_at: time,
          last_seen_at: time,
        };
        found.items.push(version);
        latest.set(source, { node, version });
      }
    }
  }
  return found;
}
