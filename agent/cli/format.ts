import prettyBytes from 'pretty-bytes';
import { displayPath, type BytePath } from '../../shared/filesystem/byte-path.js';
import { SETGID, SETUID, STICKY, type EntryType } from '../../shared/filesystem/entry.js';
import type { TreeNode } from '../../shared/repository/node.js';

const TYPE_LETTERS: Record<EntryType, string> = {
  file: '-',
  dir: 'd',
  symlink: 'l',
  dev: 'b',
  chardev: 'c',
  fifo: 'p',
  socket: 's',
};

export function formatBytes(bytes: number): string {
  return prettyBytes(bytes, { binary: true });
}

export function formatCount(count: number, noun: string): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Takes an ISO time in UTC. */
export function formatTime(time: string): string {
  return `${time.slice(0, 10)} ${time.slice(11, 19)}Z`;
}

/** As `ls -l` shows an entry. */
export function entryLine(path: BytePath, node: TreeNode): string {
  const owner = `${node.user || node.uid}:${node.group || node.gid}`;
  const size = node.type === 'file' ? String(node.size) : '-';
  const link = node.linkTarget === undefined ? '' : ` -> ${displayPath(node.linkTarget)}`;
  return `${modeLetters(node)} ${owner.padEnd(15)} ${size.padStart(12)} ${formatTime(node.mtime)} ${displayPath(path)}${link}`;
}

function modeLetters({ type, mode }: TreeNode): string {
  const triple = (shift: number, special: number, letters: string): string =>
    ((mode >> shift) & 4 ? 'r' : '-') +
    ((mode >> shift) & 2 ? 'w' : '-') +
    (mode & special ? letters : '-x')[(mode >> shift) & 1]!;
  return TYPE_LETTERS[type] + triple(6, SETUID, 'Ss') + triple(3, SETGID, 'Ss') + triple(0, STICKY, 'Tt');
}
