import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { removeFolder } from '../scratch.js';
import { Names, type Inode, type Step } from './steps.js';

type Write = Extract<Step, { kind: 'data' }>;

/** What a disk holds, by path, with each folder before its entries. Owners, modes and times are left out. */
export type Image = Map<string, Inode & { writes: Write[] }>;

export function imageAfter(top: Inode, steps: Step[]) {
  const names = new Names();
  const writes = new Map<Inode, Write[]>();
  for (const step of steps) {
    names.apply(step);
    if (step.kind === 'data') writes.set(step.inode, [...(writes.get(step.inode) ?? []), step]);
  }
  const image: Image = new Map();
  (function visit(folder: Inode, above: string) {
    for (const [name, inode] of names.in(folder)) {
      image.set(above + name, { ...inode, writes: writes.get(inode) ?? [] });
      visit(inode, `${above}${name}/`);
    }
  })(top, '');
  return image;
}

/** The steps that make what a real folder holds now. */
export function stepsToMake(folder: Inode, path: string): Step[] {
  return readdirSync(path).flatMap((name) => {
    const child = join(path, name);
    const stats = lstatSync(child);
    const inode: Inode = stats.isSymbolicLink()
      ? { type: 'symlink', target: readlinkSync(child) }
      : { type: stats.isFile() ? 'file' : 'folder' };
    const naming: Step = { kind: 'name', namings: [[folder, name, inode]] };
    if (stats.isFile()) return [naming, { kind: 'data', inode, offset: 0, bytes: readFileSync(child) }];
    return stats.isDirectory() ? [naming, ...stepsToMake(inode, child)] : [naming];
  });
}

export function contentOf({ writes }: { writes: Write[] }) {
  let content = Buffer.alloc(0);
  for (const { offset, bytes } of writes) {
    const length = bytes ? Math.max(content.length, offset + bytes.length) : offset;
    if (length !== content.length) content = Buffer.concat([content], length);
    bytes?.copy(content, offset);
  }
  return content;
}

/** Puts the image in the place of the folder. */
export function layOut(image: Image, root: string) {
  removeFolder(root);
  mkdirSync(root);
  for (const [path, entry] of image) {
    if (entry.type === 'folder') mkdirSync(join(root, path));
    else if (entry.type === 'symlink') symlinkSync(entry.target!, join(root, path));
    else writeFileSync(join(root, path), contentOf(entry), { mode: 0o600 });
  }
}
