import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { hasCode, messageOf } from '../coded-error.js';
import { errors } from '../errors.js';
import {
  displayPath,
  fromText,
  isEntryName,
  namesIn,
  printable,
  toBytes,
  toText,
  type BytePath,
} from '../filesystem/byte-path.js';
import type { Patterns } from '../filesystem/patterns.js';
import type { NamedStream, StreamedEntry, StreamedFolder } from './sources.js';

/** A source path, or a directory on the way to one. */
export interface NamedEntry {
  isSource: boolean;
  isFile?: boolean;
  children: Map<BytePath, NamedEntry>;
  stream?: AsyncIterable<Uint8Array>;
  entries?: AsyncIterable<StreamedEntry>;
}

export interface BackupPlan {
  root: NamedEntry;
  /** The absolute source paths, sorted, as the snapshot lists them. */
  paths: string[];
  /** Paths that were asked for, but that an exclude pattern matches. */
  excluded: BytePath[];
  /** The sources that lie in no other: those that are folders, and the sizes of those that are files. */
  outermostFolders: BytePath[];
  outermostFileSizes: number[];
}

/** Lays the sources out as the snapshot will hold them. Throws if any of them is missing. */
export function planBackup(
  paths: string[],
  streams: NamedStream[],
  folders: StreamedFolder[],
  excludes: Patterns,
): BackupPlan {
  const asked = new Set(paths.map(existingPath));
  const plan: BackupPlan = {
    root: newEntry(),
    paths: [],
    excluded: [],
    outermostFolders: [],
    outermostFileSizes: [],
  };
  // Outer paths sort before the ones inside them.
  for (const path of [...asked].sort()) {
    if (excludes.matches(path)) {
      plan.excluded.push(path);
      continue;
    }
    // Inside another source, symlinks are saved as symlinks, so the data belongs under its real path.
    const isInner = liesInSource(plan.root, path);
    const saved = isInner ? (realpathSync.native(toBytes(path), 'latin1') as BytePath) : path;
    const stat = statSync(toBytes(saved));
    Object.assign(entryAt(plan.root, saved), { isSource: true, isFile: stat.isFile() });
    if (!isInner && stat.isDirectory()) plan.outermostFolders.push(saved);
    if (!isInner && stat.isFile()) plan.outermostFileSizes.push(stat.size);
    plan.paths.push(toText(saved));
  }
  for (const { path: given, entries } of folders) {
    const path = existingPath(given);
    const entry = entryAt(plan.root, path);
    if (entry === plan.root || entry.isSource || entry.children.size > 0 || liesInSource(plan.root, path)) {
      throw errors.sources_overlap(displayPath(path));
    }
    Object.assign(entry, { isSource: true, entries });
    plan.paths.push(toText(path));
  }
  for (const { name, data } of streams) {
    if (!isEntryName(name) || plan.root.isSource || plan.root.children.has(fromText(name))) {
      throw errors.stream_name_invalid(name);
    }
    entryAt(plan.root, fromText(name)).stream = data;
    plan.paths.push(`/${name}`);
  }
  if (plan.paths.length === 0) throw errors.source_none();
  return { ...plan, paths: [...new Set(plan.paths)].sort() };
}

function existingPath(text: string): BytePath {
  // An unset shell variable would otherwise mean the current folder.
  if (text === '') throw errors.source_missing('A path with an empty name');
  const path = fromText(resolve(text));
  try {
    statSync(toBytes(path));
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) throw errors.source_missing(displayPath(path));
    throw errors.source_unreadable(displayPath(path), printable(messageOf(error)));
  }
  return path;
}

function newEntry(): NamedEntry {
  return { isSource: false, children: new Map() };
}

function entryAt(root: NamedEntry, path: BytePath): NamedEntry {
  return namesIn(path).reduce((parent, name) => {
    const entry = parent.children.get(name) ?? newEntry();
    parent.children.set(name, entry);
    return entry;
  }, root);
}

function liesInSource(root: NamedEntry, path: BytePath): boolean {
  let entry: NamedEntry | undefined = root;
  for (const name of namesIn(path)) {
    if (entry?.isSource) return true;
    entry = entry?.children.get(name);
  }
  return false;
}
