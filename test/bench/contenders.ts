import { BKP, tool } from '../harness/programs.js';
import type { Settings } from './measure.js';

/** A backup tool's commands. Everything that they do not name is its default. */
export interface Contender {
  name: string;
  program: string[];
  /** They keep its repository and its cache in `folder`. */
  settings(folder: string): Settings;
  init: string[];
  backup(source: string, snapshot: string): string[];
  /** Restores the newest snapshot, or one file of it, into the current folder. */
  restore(snapshot: string, file?: string): string[];
}

const PASSWORD = 'benchmark';

/** bkp and restic take the same words. */
const resticWords: Pick<Contender, 'init' | 'backup' | 'restore'> = {
  init: ['init'],
  backup: (source) => ['backup', source],
  restore: (_, file) => ['restore', 'latest', '--target', '.', ...(file ? ['--include', file] : [])],
};

export const bkp: Contender = {
  name: 'bkp',
  program: [process.execPath, BKP],
  settings: (folder) => ({
    BKP_REPO: `${folder}/repo`,
    BKP_PASSWORD: PASSWORD,
    BKP_CACHE_DIR: `${folder}/cache`,
    BKP_AGENT_DIR: `${folder}/agent`,
  }),
  ...resticWords,
};

export const restic: Contender = {
  name: 'restic',
  program: [tool('restic')],
  settings: (folder) => ({
    RESTIC_REPOSITORY: `${folder}/repo`,
    RESTIC_PASSWORD: PASSWORD,
    RESTIC_CACHE_DIR: `${folder}/cache`,
  }),
  ...resticWords,
};

export const borg: Contender = {
  name: 'borg',
  program: ['borg'],
  settings: (folder) => ({
    BORG_REPO: `${folder}/repo`,
    BORG_PASSPHRASE: PASSWORD,
    BORG_BASE_DIR: `${folder}/cache`,
  }),
  init: ['init', '--encryption', 'repokey'],
  backup: (source, snapshot) => ['create', '--compression', 'zstd,3', `::${snapshot}`, source],
  restore: (snapshot, file) => ['extract', `::${snapshot}`, ...(file ? [file.slice(1)] : [])],
};
