import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const PACKAGE = 'linux-source-6.1';
const ARCHIVE = `/usr/src/${PACKAGE}.tar.xz`;

/** Debian's Linux source tree, installed and unpacked once per machine. Copy it before changing it. */
export function linuxSource() {
  const folder = join(tmpdir(), `bkp-data-${process.getuid?.()}`);
  const tree = join(folder, PACKAGE);
  if (existsSync(tree)) return tree;

  if (!existsSync(ARCHIVE)) {
    if (process.getuid?.() !== 0)
      throw new Error(`This needs ${ARCHIVE}: run "sudo apt-get install ${PACKAGE}".`);
    execFileSync('apt-get', ['update', '-qq'], { stdio: 'inherit' });
    execFileSync('apt-get', ['install', '-qq', '--no-install-recommends', PACKAGE], { stdio: 'inherit' });
  }
  const unpacking = join(folder, `unpacking-${process.pid}`);
  mkdirSync(unpacking, { recursive: true });
  execFileSync('tar', ['-xf', ARCHIVE, '-C', unpacking]);
  renameSync(join(unpacking, PACKAGE), tree);
  rmSync(unpacking, { recursive: true });
  return tree;
}
