import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { extract } from 'tar';
import which from 'which';
import { pluginErrors } from '../../plugins/errors.js';
import { messageOf } from '../../shared/coded-error.js';
import { MIB } from '../../shared/sizes.js';
import { packageErrors } from './errors.js';

const MAX_BYTES = 512 * MIB;
const MAX_ENTRIES = 50_000;
const LIMIT = '512 MiB in 50,000 files';

/** Counts entries and their bytes. Gives false once they are past the limit. */
function allowance(): (bytes: number) => boolean {
  const used = { bytes: 0, entries: 0 };
  return (bytes) => (used.bytes += bytes) <= MAX_BYTES && ++used.entries <= MAX_ENTRIES;
}

/** Fills the empty folder `into` from a folder, a tarball or `npm:SPEC`. */
export async function unpack(given: string, into: string): Promise<void> {
  if (given.startsWith('npm:')) {
    await npm(['pack', '--', given.slice('npm:'.length)], into, `fetch ${given}`);
    const tarball = join(into, readdirSync(into)[0]!);
    await unpackTarball(tarball, into);
    return rm(tarball);
  }
  const found = given === '' ? undefined : statSync(given, { throwIfNoEntry: false });
  if (!found) throw packageErrors.package_missing(given);
  return found.isDirectory() ? copyFolder(resolve(given), into) : unpackTarball(given, into);
}

async function unpackTarball(file: string, into: string): Promise<void> {
  const spend = allowance();
  let fits = true;
  await extract({
    file,
    cwd: into,
    strip: 1,
    strict: true,
    // Run as root, tar would hand the code to whichever user has the author's id here.
    preserveOwner: false,
    filter: (_, entry) =>
      (fits &&= spend(entry.size)) && 'type' in entry && ['File', 'Directory'].includes(entry.type),
  }).catch((error: unknown) => {
    throw pluginErrors.plugin_invalid(
      file,
      `it is not a tarball as "npm pack" makes them (${messageOf(error)})`,
    );
  });
  if (!fits) throw packageErrors.package_too_large(LIMIT);
}

/** Symlinks are followed, so that the copy depends on nothing outside it. */
async function copyFolder(root: string, into: string): Promise<void> {
  const spend = allowance();

  async function copy(from: string, to: string, above: string[]): Promise<void> {
    const found = statSync(from, { throwIfNoEntry: false });
    if (!spend(found?.size ?? 0)) throw packageErrors.package_too_large(LIMIT);
    if (found?.isFile()) return copyFile(from, to);
    const real = found?.isDirectory() ? realpathSync(from) : undefined;
    if (real === undefined || above.includes(real)) return;
    mkdirSync(to, { recursive: true });
    for (const name of readdirSync(from)) {
      const isOurs = name === 'bkp' && from.endsWith('/node_modules');
      if (!isOurs && name !== '.git') await copy(join(from, name), join(to, name), [...above, real]);
    }
  }

  await copy(root, into, [realpathSync(into)]);
}

/** Has npm fetch what the package needs and did not bring. No install script is run. */
export async function addDependencies(folder: string, dependencies: Record<string, string>): Promise<void> {
  const missing = Object.keys(dependencies).filter((name) => !existsSync(join(folder, 'node_modules', name)));
  if (missing.length === 0) return;
  // npm resolves even what it omits, and a "bkp" in a registry need not be this one.
  const file = join(folder, 'package.json');
  const manifest = JSON.parse(readFileSync(file, 'utf8')) as object;
  writeFileSync(
    file,
    JSON.stringify({ ...manifest, dependencies, devDependencies: {}, peerDependencies: {} }, null, 2),
  );
  await npm(['install', '--omit=dev', '--no-audit', '--no-fund'], folder, `install ${missing.join(', ')}`);
}

async function npm(args: string[], cwd: string, purpose: string): Promise<void> {
  const program = await which('npm', { nothrow: true });
  if (!program) throw packageErrors.npm_missing(purpose);
  await promisify(execFile)(program, ['--ignore-scripts', '--loglevel=error', ...args], { cwd }).catch(
    (error: { stderr?: string }) => {
      throw packageErrors.npm_failed(purpose, error.stderr?.trim() || messageOf(error));
    },
  );
}
