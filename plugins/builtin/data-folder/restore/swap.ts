import { mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { bytePath, hasCode, messageOf, syncFolderSync, type BytePath } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { isLeftByRestore, LOCK_FILE, PREVIOUS_SUFFIX } from '../names.js';

type Move = [from: string | Buffer, to: string | Buffer];

/** Puts `staging` in the place of `data`. Returns where the present data went. */
export function swapFolders(data: string, staging: string): string {
  const previous = claim(data + PREVIOUS_SUFFIX);
  moveAll([[[data, previous]], [[staging, data]]], [dirname(data)]);
  return previous;
}

/**
 * For a folder that cannot be renamed. The present data stays on the same disk, inside it: beside a
 * mount point it would land in a container's own layer, and go with the container.
 */
export function swapContents(data: string, staging: string): string {
  const previous = claim(join(data, PREVIOUS_SUFFIX));
  const movesOf = (from: string, to: string): Move[] =>
    (readdirSync(from, 'latin1') as BytePath[])
      .filter((name) => name !== LOCK_FILE && !isLeftByRestore(name))
      .map((name) => [pathIn(from, name), pathIn(to, name)]);
  moveAll([movesOf(data, previous), movesOf(staging, data)], [previous, data, staging]);
  return previous;
}

export function mountPoints(): string[] {
  const unescape = (path: string): string =>
    path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
  const lines = readFileSync('/proc/self/mountinfo', 'utf8').trimEnd().split('\n');
  return lines.map((line) => unescape(line.split(' ')[4]!));
}

/** Makes an empty folder at the first free name, so that no earlier one is ever replaced. */
function claim(wanted: string): string {
  for (let number = 1; ; number++) {
    const path = number === 1 ? wanted : `${wanted}-${number}`;
    try {
      mkdirSync(path, { mode: 0o700 });
      syncFolderSync(dirname(path));
      return path;
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw errors.restore_impossible(messageOf(error));
    }
  }
}

/** All of the moves, or none. Each stage is durable in `folders` before the next, so old and new never mix. */
function moveAll(stages: Move[][], folders: string[]): void {
  const done: Move[] = [];
  try {
    for (const moves of stages) {
      for (const move of moves) {
        renameSync(...move);
        done.unshift(move);
      }
      folders.forEach(syncFolderSync);
    }
  } catch (error) {
    for (const [from, to] of done) renameSync(to, from);
    throw errors.restore_impossible(messageOf(error));
  }
}

function pathIn(folder: string, name: BytePath): Buffer {
  return bytePath.toBytes(bytePath.childPath(bytePath.fromText(folder), name));
}
