import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { messageOf } from '../../../shared/coded-error.js';
import { syncFileSystemOf } from '../../../shared/filesystem/system.js';
import type { Logger } from '../../../shared/log.js';
import { errors } from '../../errors.js';

const CONDA_PACKAGE = 'mongodb=8.0';
const OFFICIAL_BUILD = '8.0.23';

interface Search {
  /** The operator's choice, which is never second-guessed. */
  setting: string | undefined;
  /** Where to install one. */
  folder: string;
  log: Logger;
  /** Stops an installation. */
  signal: AbortSignal;
}

/** The path of a mongod: the one set, one on PATH, or one that is installed for the purpose. */
export async function locateMongod(search: Search): Promise<string> {
  const found = await which(search.setting ?? 'mongod', { nothrow: true });
  if (found) return resolve(found);
  if (search.setting) throw errors.settings_invalid(`BKP_MONGOD: ${search.setting} is not a program`);

  const failures = ['it is not on PATH'];
  for (const install of [installFromCondaForge, downloadOfficialBuild]) {
    try {
      return await install(search);
    } catch (error) {
      search.signal.throwIfAborted();
      failures.push(messageOf(error).trim().replaceAll(/\s+/g, ' '));
    }
  }
  throw errors.mongod_unavailable(failures.join('; '));
}

async function installFromCondaForge({ folder, log, signal }: Search): Promise<string> {
  const prefix = join(folder, 'conda');
  const program = join(prefix, 'bin/mongod');
  // An interrupted installation can leave the program without its libraries.
  const finished = join(prefix, '.finished');
  if (existsSync(finished)) return program;

  const micromamba = await which('micromamba', { nothrow: true });
  if (!micromamba) throw new Error('nor is micromamba');
  log.info({ folder: prefix }, 'Installing mongod with micromamba');
  await rm(prefix, { recursive: true, force: true });
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const create = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, CONDA_PACKAGE];
  await promisify(execFile)(micromamba, create, { signal });
  syncFileSystemOf(prefix);
  await writeFile(finished, '');
  return program;
}

async function downloadOfficialBuild({ folder, log }: Search): Promise<string> {
  const downloadDir = join(folder, 'download');
  log.info({ folder: downloadDir }, "Using MongoDB's official build, which is downloaded once");
  const { MongoBinary } = await import('mongodb-memory-server-core');
  return MongoBinary.getPath({ version: OFFICIAL_BUILD, downloadDir });
}
