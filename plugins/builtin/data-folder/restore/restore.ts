import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { hasCode, isWithin, messageOf, SECOND, syncFolderSync } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { LOCK_FILE, STAGING_PREFIX } from '../names.js';
import { request } from '../request.js';
import type { StandaloneConfig } from '../service/config.js';
import { lockData } from '../service/lock.js';
import { mountPoints, swapContents, swapFolders } from './swap.js';
import { removeUnpacked, unpack, type Unpacked } from './unpack.js';

export interface RestoreResult extends Unpacked {
  data: string;
  /** Where the data that was there now is. Null if there was no data folder. */
  previous: string | null;
}

/** Replaces the data folder with an archive's content. Nothing moves until all of it is unpacked and verified. */
export async function restore(
  config: StandaloneConfig,
  archive: string,
  signal: AbortSignal,
): Promise<RestoreResult> {
  const present = statSync(config.data, { throwIfNoEntry: false });
  const data = present ? realpathSync(config.data) : config.data;
  const mounts = mountPoints().filter((mount) => isWithin(data, mount));
  const inner = mounts.find((mount) => mount !== data);
  if (inner)
    throw errors.restore_impossible(
      `${inner} is mounted inside the data folder. Unmount it, or restore from the host`,
    );
  const target = config.target && existsSync(config.target) ? realpathSync(config.target) : undefined;

  const release = present && (await lockData(data));
  let staging: string | undefined;
  try {
    staging = makeStaging(data, { mustBeInside: mounts.length > 0 });
    const fallbackRoot = present && { mode: present.mode & 0o7777, uid: present.uid, gid: present.gid };
    const unpacked = await unpack(archive, staging, { prefix: config.prefix, fallbackRoot, signal });
    signal.throwIfAborted();

    let previous: string | null = null;
    if (present)
      previous = dirname(staging) === data ? swapContents(data, staging) : swapFolders(data, staging);
    else renameSync(staging, data);
    if (previous) rmSync(join(previous, LOCK_FILE), { force: true });
    if (previous && target && isWithin(data, target))
      bringBack(join(previous, relative(data, target)), target, unpacked.warnings);
    syncFolderSync(dirname(staging));
    if (await isStillRunning(config))
      unpacked.warnings.push(
        'The application or its worker is running, and may write its old state over the restored one. Stop both, and restore again.',
      );
    return { ...unpacked, data, previous };
  } finally {
    if (staging && existsSync(staging)) await removeUnpacked(staging);
    release?.();
  }
}

/** No token is sent, since a refusal is an answer too. */
async function isStillRunning({ queue, memory }: StandaloneConfig): Promise<boolean> {
  const urls = [queue, ...Object.values(memory)].flatMap((source) =>
    typeof source === 'object' ? source.url : [],
  );
  const answers = await Promise.allSettled(urls.map((url) => request({ url, timeout: SECOND })));
  return answers.some((answer) => answer.status === 'fulfilled' || hasCode(answer.reason, 'request_refused'));
}

/** On the data folder's own file system: beside it where that can be, else inside it. */
function makeStaging(data: string, { mustBeInside }: { mustBeInside: boolean }): string {
  try {
    return mkdtempSync(join(mustBeInside ? data : dirname(data), STAGING_PREFIX));
  } catch (error) {
    if (mustBeInside || !hasCode(error, 'EACCES', 'EROFS') || !existsSync(data))
      throw errors.restore_impossible(messageOf(error));
    return makeStaging(data, { mustBeInside: true });
  }
}

/** A backup folder inside the data folder went aside with it, and the next run needs it. */
function bringBack(moved: string, target: string, warnings: string[]): void {
  try {
    mkdirSync(dirname(target), { recursive: true });
    renameSync(moved, target);
    syncFolderSync(dirname(target));
  } catch (error) {
    warnings.push(`The backup folder is now at ${moved}, and could not be moved back: ${messageOf(error)}.`);
  }
}
