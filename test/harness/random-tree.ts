import fc from 'fast-check';
import {
  chmodSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { noise } from './workbench.js';

const KIB = 1024;

const name = fc
  .oneof(
    fc.constantFrom('a', 'b', 'c').map((text) => Buffer.from(text)),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 8 }).map((text) => Buffer.from(text)),
    fc.uint8Array({ minLength: 1, maxLength: 12 }).map((bytes) => Buffer.from(bytes)),
  )
  .filter((bytes) => !bytes.includes('/') && !bytes.includes(0) && !/^\.\.?$/.test(bytes.toString()));

// Mostly small, and otherwise at the sizes where the engine changes its path.
const size = fc.oneof(
  { weight: 12, arbitrary: fc.nat(9000) },
  {
    weight: 2,
    arbitrary: fc
      .tuple(fc.constantFrom(768, 4096, 8192), fc.integer({ min: -1, max: 1 }))
      .map(([kib, off]) => kib * KIB + off),
  },
  { weight: 1, arbitrary: fc.nat(12_000 * KIB) },
);

const edit = fc.record({
  kind: fc.constantFrom('file', 'file', 'file', 'folder', 'symlink', 'hard link', 'remove'),
  name,
  /** Picks among the folders or files made so far. */
  pick: fc.nat(),
  size,
  texture: fc.constantFrom('noise', 'text', 'holes'),
  mode: fc.nat(0o7777),
  time: fc.double({ min: 0, max: 4e9, noNaN: true }),
});

export const edits = fc.array(edit, { minLength: 20, maxLength: 60 });

type Edit = typeof edit extends fc.Arbitrary<infer Value> ? Value : never;

/** A folder that random edits grow and change. */
export class RandomTree {
  private folders: Buffer[];
  private files: Buffer[] = [];

  constructor(root: string) {
    this.folders = [Buffer.from(root)];
  }

  apply({ kind, name, pick, size, texture, mode, time }: Edit) {
    const file = this.files[pick % this.files.length];
    if (kind === 'remove') return file && this.remove(file);
    const path = Buffer.concat([this.folders[pick % this.folders.length], Buffer.from('/'), name]);
    if (kind === 'hard link' && (!file || isWithin(file, path))) return;
    if (lstatSync(path, { throwIfNoEntry: false })) this.remove(path);

    if (kind === 'hard link') return linkSync(file, path);
    if (kind === 'symlink') {
      symlinkSync(name, path);
    } else if (kind === 'folder') {
      mkdirSync(path);
      this.folders.push(path);
    } else {
      writeFileSync(path, contentOf(size, texture, pick));
      this.files.push(path);
    }
    if (kind !== 'symlink') chmodSync(path, mode | 0o700);
    lutimesSync(path, time, time);
  }

  private remove(path: Buffer) {
    rmSync(path, { recursive: true });
    this.folders = this.folders.filter((other) => !isWithin(other, path));
    this.files = this.files.filter((other) => !isWithin(other, path));
  }
}

function isWithin(path: Buffer, folder: Buffer) {
  return `${path.toString('latin1')}/`.startsWith(`${folder.toString('latin1')}/`);
}

function contentOf(size: number, texture: string, seed: number) {
  if (texture === 'text') return Buffer.alloc(size, `line ${seed}\n`);
  const bytes = noise(size, seed % 4);
  return texture === 'holes' ? bytes.fill(0, 0, size >> 2).fill(0, size >> 1) : bytes;
}
