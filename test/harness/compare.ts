import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { closeSync, lstatSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { tool } from './programs.js';

const space = Buffer.alloc(1 << 20);

/**
 * Everything that a restore must bring back, by path below `root`, found without any of the product's
 * code. Two trees are identical if their descriptions are equal.
 */
export function describeTree(root: string) {
  const entries = new Map<string, Record<string, unknown>>();
  const firstNames = new Map<bigint, string>();
  const attributes = readAttributes(root);

  function visit(path: Buffer, relative: string) {
    const stat = lstatSync(path, { bigint: true });
    if (!firstNames.has(stat.ino)) firstNames.set(stat.ino, relative);
    entries.set(relative, {
      mode: stat.mode.toString(8),
      owner: `${stat.uid}:${stat.gid}`,
      mtime: stat.mtimeNs,
      device: stat.rdev,
      sameFileAs: firstNames.get(stat.ino),
      attributes: attributes.get(relative),
      content: stat.isFile() ? hashFile(path) : stat.isSymbolicLink() ? readlinkSync(path, 'latin1') : null,
    });
    if (!stat.isDirectory()) return;
    for (const name of readdirSync(path, 'latin1').sort()) {
      visit(
        Buffer.concat([path, Buffer.from(`/${name}`, 'latin1')]),
        relative === '.' ? name : `${relative}/${name}`,
      );
    }
  }

  visit(Buffer.from(root), '.');
  return Object.fromEntries(entries);
}

function hashFile(path: Buffer) {
  const hash = createHash('sha256');
  const fd = openSync(path, 'r');
  for (let length; (length = readSync(fd, space)) > 0;) hash.update(space.subarray(0, length));
  closeSync(fd);
  return hash.digest('hex');
}

function readAttributes(root: string) {
  const flags = ['--recursive', '--physical', '--no-dereference', '--dump', '--match=-', '--encoding=hex'];
  const dump = execFileSync(tool('getfattr'), [...flags, '.'], {
    cwd: root,
    encoding: 'latin1',
    maxBuffer: 1 << 30,
  });
  const byPath = new Map<string, string[]>();
  for (const block of dump.split('\n\n').filter(Boolean)) {
    const [heading, ...lines] = block.split('\n');
    const path = heading
      .slice('# file: '.length)
      .replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
    byPath.set(path, lines.sort());
  }
  return byPath;
}
