import { isAbsolute } from 'node:path';
import { cacheDir } from '../../shared/cache-dir.js';
import { hasCode } from '../../shared/coded-error.js';
import { errors } from '../../shared/errors.js';
import type { Limits } from '../../shared/network/rate.js';
import { CONFIG_KEY } from '../../shared/repository/layout.js';
import { withReadLock } from '../../shared/repository/lock.js';
import {
  openRepository,
  type OpeningRepository,
  type Repository,
} from '../../shared/repository/repository.js';
import { openRepositoryStorage } from '../../shared/storage/open.js';
import type { Storage } from '../../shared/storage/storage.js';
import { usageErrors } from './errors.js';
import { readPassword } from './password.js';

export interface LimitFlags {
  limitUpload?: string;
  limitDownload?: string;
}

export interface CommonOptions extends LimitFlags {
  repo?: string;
  json?: boolean;
  /** Where another process has asked for it already. */
  password?: string;
}

export async function givenStorage(options: CommonOptions): Promise<Storage> {
  if (!options.repo) throw usageErrors.repository_not_given();
  return openRepositoryStorage(options.repo, await givenLimits(options));
}

async function givenLimits({ limitUpload, limitDownload }: LimitFlags): Promise<Limits | undefined> {
  if (limitUpload === undefined && limitDownload === undefined) return undefined;
  const { parseLimits, withUnit } = await import('../../shared/network/rate.js');
  return parseLimits(limitUpload && withUnit(limitUpload), limitDownload && withUnit(limitDownload));
}

export async function openGivenRepository(options: CommonOptions): Promise<Repository> {
  return (await startOpening(options)).opened;
}

/** Resolves once the password is known. Turning it into the key takes a while, in which other work can start. */
export async function startOpening(options: CommonOptions): Promise<OpeningRepository> {
  const storage = await givenStorage(options);
  // Before anyone is asked for a password that has nothing to open.
  await storage.read(CONFIG_KEY).catch((error: unknown) => {
    throw hasCode(error, 'object_missing') ? errors.repository_missing(storage.location) : error;
  });
  const password = options.password ?? (await readPassword('existing'));
  const caching = { cacheDir: cacheDir(), isLocal: isAbsolute(storage.location) };
  const opened = openRepository(storage, password, caching);
  // The caller meets a failure when it comes to need the repository.
  opened.catch(() => undefined);
  return { storage, opened };
}

/** Runs a command that only reads. */
export async function readRepository(
  options: CommonOptions,
  read: (repository: Repository) => Promise<void>,
): Promise<void> {
  const own =
    options.repo === undefined
      ? await (await import('../own-repository.js')).openOwnRepository(await givenLimits(options))
      : undefined;
  try {
    await read(own?.repository ?? (await openGivenRepository(options)));
  } finally {
    own?.close();
  }
}

/** Runs a command that reads data for long enough that a prune must be kept away. */
export function readRepositoryLocked(
  options: CommonOptions,
  read: (repository: Repository, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  return readRepository(options, (repository) => {
    const signal = interruption();
    return withReadLock(repository, () => read(repository, signal));
  });
}

/** Aborts on the first Ctrl-C, so that the command can release its lock. A second one ends the process. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.once(name, () => controller.abort(usageErrors.interrupted()));
  return controller.signal;
}
