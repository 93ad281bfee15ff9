import { hash } from 'node:crypto';
import { childPath, type BytePath } from '../filesystem/byte-path.js';
import { identityOf } from '../filesystem/entry.js';
import { Patterns } from '../filesystem/patterns.js';
import * as system from '../filesystem/system.js';
import { crossesOver, isOffLimits, selectedNames, type Selection } from './selection.js';
import { settledBefore, settlingTime } from './settling.js';

/** A directory to survey, or some of the names of a large one. */
export interface SurveyPart {
  path: BytePath;
  /** Joined by slashes. */
  names?: string;
}

/** What was found among one part's entries, leaving aside what lies below them. */
export interface SurveyedPart {
  path: BytePath;
  identity: string;
  /** Of all that a tree would record. Empty if an entry could not be read, or may still be changing. */
  digest: string;
  files: number;
  bytes: number;
  leaves: number;
}

export type SurveyTasks = {
  /** Goes down from these parts for a while, and gives back those that it did not get to. */
  survey(parts: SurveyPart[]): { surveyed: SurveyedPart[]; remaining: SurveyPart[] };
};

/** How many entries make a part, and a task: some 10 ms of work. */
const PART_ENTRIES = 4096;

/** The survey's work on a thread. It only looks: a failure here is met again, and reported, by the backup. */
export function createTasks(selection: Selection): SurveyTasks {
  const excludes = new Patterns(selection.exclude);
  const stamps = new Uint32Array(PART_ENTRIES * system.STAMP_WORDS);
  let entriesSeen = 0;

  function namesOf({ path, names }: SurveyPart, fd: number, remaining: SurveyPart[]): BytePath[] {
    if (names !== undefined) return names.split('/') as BytePath[];
    const all = selectedNames(fd, selection);
    for (let start = PART_ENTRIES; start < all.length; start += PART_ENTRIES) {
      remaining.push({ path, names: all.slice(start, start + PART_ENTRIES).join('/') });
    }
    return all.slice(0, PART_ENTRIES);
  }

  function isEntered(parent: number, name: BytePath, parentDevice: bigint): boolean {
    const stat = system.statEntry(parent, name);
    if (!stat || crossesOver(stat, parentDevice, selection)) return false;
    const isUsual = stat.deviceId === parentDevice && !selection.skipped.has(identityOf(stat));
    return (
      isUsual ||
      system.withHandle(
        system.openDirectory(parent, name),
        (fd) => !isOffLimits(fd, system.statHandle(fd), parentDevice, selection),
      )
    );
  }

  function surveyPart(part: SurveyPart, fd: number, found: SurveyedPart, remaining: SurveyPart[]): void {
    const { path } = part;
    const directory = system.statHandle(fd);
    found.identity = identityOf(directory);
    const settled = settledBefore();
    // What the stamps lack: the names, the owners' names, and which directories are entered. The
    // directory's own times betray an entry that came after this survey, was saved, and has gone again.
    let text = `${path}\0${directory.mtime}${directory.ctime}`;
    let words = 0;
    let uid = -1;
    let gid = -1;
    let restless = settlingTime(directory) > 0;
    for (const name of namesOf(part, fd, remaining)) {
      entriesSeen++;
      if (!excludes.isEmpty && excludes.matches(childPath(path, name))) continue;
      const entry = system.stampEntry(fd, name, stamps, words);
      if (!entry) continue;
      words += system.STAMP_WORDS;
      text += `/${name}`;
      if (entry.uid !== uid || entry.gid !== gid) {
        ({ uid, gid } = entry);
        text += `\0${system.userName(uid)}:${system.groupName(gid)}\0`;
      }
      if (entry.ctimeSeconds >= settled) restless ||= isRestless(fd, name);
      if (entry.type !== 'dir') found.leaves++;
      if (entry.type === 'file') {
        found.files++;
        found.bytes += entry.size;
      } else if (entry.type === 'dir' && isEntered(fd, name, directory.deviceId)) {
        text += '\0entered';
        remaining.push({ path: childPath(path, name) });
      }
    }
    if (!restless) found.digest = digestOf(`${digestOf(stamps.subarray(0, words))}${text}`);
  }

  return {
    survey(remaining) {
      const surveyed: SurveyedPart[] = [];
      for (entriesSeen = 0; entriesSeen < PART_ENTRIES && remaining.length > 0; entriesSeen++) {
        const part = remaining.pop()!;
        const found = { path: part.path, identity: '', digest: '', files: 0, bytes: 0, leaves: 0 };
        surveyed.push(found);
        try {
          system.withHandle(system.openDirectoryPath(part.path), (fd) =>
            surveyPart(part, fd, found, remaining),
          );
        } catch {
          // It stays without a digest.
        }
      }
      return { surveyed, remaining };
    },
  };
}

/** One character a byte. */
export function digestOf(content: string | Uint32Array): string {
  return hash('sha256', content, 'binary');
}

function isRestless(directory: number, name: BytePath): boolean {
  const stat = system.statEntry(directory, name);
  return !stat || settlingTime(stat) > 0;
}
