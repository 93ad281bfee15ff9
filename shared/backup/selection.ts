import { readSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { fromText, type BytePath } from '../filesystem/byte-path.js';
import { identityOf, type Stat } from '../filesystem/entry.js';
import * as system from '../filesystem/system.js';

/** What decides which entries below the source paths are saved. It is plain data, for the threads. */
export interface Selection {
  exclude: string[];
  excludeCaches: boolean;
  oneFileSystem: boolean;
  /** The identities of directories that are recorded, but never entered. */
  skipped: ReadonlySet<string>;
}

type Place = Pick<Stat, 'deviceId' | 'inode'>;

const CACHE_TAG = 'CACHEDIR.TAG' as BytePath;
const CACHE_TAG_SIGNATURE = 'Signature: 8a477f597d28d172789f06886806bc55';

/** A directory's names in order, before the exclude patterns. */
export function selectedNames(directory: number, { excludeCaches }: Selection): BytePath[] {
  const names = system.listDirectory(directory);
  return excludeCaches && names.includes(CACHE_TAG) && isTaggedAsCache(directory) ? [CACHE_TAG] : names;
}

/** Asked before a directory is opened, since opening it sets off an automount. */
export function crossesOver(directory: Place, parentDevice: bigint, { oneFileSystem }: Selection): boolean {
  return oneFileSystem && directory.deviceId !== parentDevice;
}

/** Whether an open directory is one of the kernel's, or bkp's own. */
export function isOffLimits(
  fd: number,
  directory: Place,
  parentDevice: bigint,
  selection: Selection,
): boolean {
  const isVirtual = directory.deviceId !== parentDevice && system.isOnVirtualFileSystem(fd);
  return isVirtual || selection.skipped.has(identityOf(directory));
}

/** By identity, since the same folder can be reached by many paths. */
export function identitiesOf(locations: string[]): Set<string> {
  const identities = new Set<string>();
  for (const path of locations.filter((location) => isAbsolute(location))) {
    try {
      identities.add(
        identityOf(system.withHandle(system.openDirectoryPath(fromText(path)), system.statHandle)),
      );
    } catch {
      // What is absent or closed to us, the walk cannot enter either.
    }
  }
  return identities;
}

function isTaggedAsCache(directory: number): boolean {
  const start = Buffer.alloc(CACHE_TAG_SIGNATURE.length);
  try {
    if (system.statEntry(directory, CACHE_TAG)?.type !== 'file') return false;
    system.withHandle(system.openForReading(directory, CACHE_TAG), (fd) => readSync(fd, start));
  } catch {
    // In doubt, back the folder up.
    return false;
  }
  return start.toString() === CACHE_TAG_SIGNATURE;
}
