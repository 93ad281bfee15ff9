import { BKP, tool } from '../harness/programs.js';

export interface Contender {
  name: string;
  /** Both take the same words for the commands that are timed. */
  program: string[];
  /** Settings that keep its repository and cache in `folder`. Everything else is its default. */
  settings(folder: string): Record<string, string>;
}

const PASSWORD = 'benchmark';

export const bkp: Contender = {
  name: 'bkp',
  program: [process.execPath, BKP],
  settings: (folder) => ({
    BKP_REPO: `${folder}/repo`,
    BKP_PASSWORD: PASSWORD,
    BKP_CACHE_DIR: `${folder}/cache`,
  }),
};

export const restic: Contender = {
  name: 'restic',
  program: [tool('restic')],
  settings: (folder) => ({
    RESTIC_REPOSITORY: `${folder}/repo`,
    RESTIC_PASSWORD: PASSWORD,
    RESTIC_CACHE_DIR: `${folder}/cache`,
  }),
};
