import { mkdirSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { change } from './change.js';
import { bkp, borg, restic, type Contender } from './contenders.js';
import { bytesIn, filesIn, writeNewest } from './data.js';
import { profile } from './limits.js';
import { inTurn, measure, run, type Surroundings } from './measure.js';
import { proveSame, proveSound } from './proof.js';
import type { Row } from './results.js';
import type { Trial } from './trial.js';

const both = ['restic', 'borg'];

export const REPOSITORY_ROWS = {
  first: { name: 'First backup', target: 2, peers: both },
  unchanged: { name: 'Nothing changed', target: 4, peers: both },
  changed: { name: '1% changed', target: 3, peers: both },
  restore: { name: 'Restore', target: 2, peers: both },
  'one-file': { name: 'Restore one file', target: 2, peers: both },
  check: { name: '`check --read-data`', target: 1.5, peers: ['restic'] },
  prune: { name: 'Prune', target: 1.5, peers: ['restic'] },
} satisfies Record<string, Row>;

/** Times the chosen rows, each round in new repositories. Gives a line about the keys that they got. */
export async function benchRepository(trial: Trial, rows: Row[]) {
  const resticCosts = new Set<string>();
  let ourCost = '';
  for (let n = 0; n < trial.rounds; n++) {
    const contenders = [bkp, restic, borg].filter((each) => rows.some((row) => takesPart(trial, each, row)));
    const round = new Round(trial, rows, inTurn(contenders, n));
    await round.play(n === trial.rounds - 1);
    ourCost = round.keyCost(bkp);
    // It tunes each key to the machine's speed at that moment.
    if (contenders.includes(restic)) resticCosts.add(round.keyCost(restic));
  }
  if (trial.profiled) await new Round(trial, rows, [bkp], true).play(false);
  return `scrypt: bkp ${ourCost}; restic ${[...resticCosts].join(' or ')}.`;
}

function takesPart({ results }: Trial, contender: Contender, row: Row) {
  return (
    contender === bkp || (row.peers.includes(contender.name) && !results.isOutpaced(row, contender.name))
  );
}

class Round {
  private readonly folder: string;
  private snapshots = 0;

  constructor(
    private readonly trial: Trial,
    private readonly rows: Row[],
    private readonly contenders: Contender[],
    private readonly isProfiled = false,
  ) {
    this.folder = mkdtempSync(join(trial.scratch, 'round-'));
  }

  async play(isLast: boolean) {
    const { first, unchanged, changed, restore, 'one-file': oneFile, check, prune } = REPOSITORY_ROWS;
    for (const contender of this.contenders) {
      mkdirSync(this.homeOf(contender));
      await this.untimed(contender, contender.init);
    }
    await writeNewest(this.trial.source);
    await this.backUp(first);
    if (this.rows.includes(unchanged)) await this.backUp(unchanged);
    if (this.rows.includes(changed)) {
      change(this.trial.files, 100);
      await this.backUp(changed);
    }
    for (const contender of this.playing(restore)) await this.restore(contender, restore);
    const { path } = this.trial.files[this.trial.files.length >> 1];
    for (const contender of this.playing(oneFile)) await this.restore(contender, oneFile, path);
    for (const contender of this.playing(check)) await this.timed(contender, check, ['check', '--read-data']);
    if (this.rows.includes(prune)) await this.prune(prune);

    if ((isLast && this.rows.includes(prune)) || !this.rows.includes(restore)) await this.restore(bkp);
    await proveSound(restic.settings(this.homeOf(bkp)));
  }

  keyCost(contender: Contender) {
    const keys = join(this.homeOf(contender), 'repo/keys');
    const { N, r, p } = JSON.parse(readFileSync(join(keys, readdirSync(keys)[0]), 'utf8'));
    return `N = ${N}, r = ${r}, p = ${p}`;
  }

  private async backUp(row: Row) {
    const snapshot = String(++this.snapshots);
    for (const contender of this.contenders)
      await this.timed(contender, row, contender.backup(this.trial.source, snapshot), {
        warm: [this.trial.source],
      });
  }

  /** Restores everything or one file, and compares it with the source. */
  private async restore(contender: Contender, row?: Row, file?: string) {
    const target = mkdtempSync(join(this.folder, 'restored-'));
    const words = contender.restore(String(this.snapshots), file);
    await (row ? this.timed(contender, row, words, { cwd: target }) : this.untimed(contender, words, target));
    const path = file ?? this.trial.source;
    await proveSame(path, join(target, path));
  }

  /** A fifth of the data changes first. That is more waste than either tool tolerates, so both repack. */
  private async prune(row: Row) {
    change(this.trial.files, 5);
    for (const contender of this.playing(row)) {
      await this.untimed(contender, contender.backup(this.trial.source, 'last'));
      await this.untimed(contender, ['forget', '--keep-last', '1']);
      await this.timed(contender, row, ['prune']);
    }
  }

  private playing(row: Row) {
    return this.rows.includes(row)
      ? this.contenders.filter((contender) => takesPart(this.trial, contender, row))
      : [];
  }

  private async timed(
    contender: Contender,
    row: Row,
    words: string[],
    { cwd, warm = [] }: Surroundings = {},
  ) {
    const home = this.homeOf(contender);
    const command = [...contender.program, ...words];
    const [settings, surroundings] = [contender.settings(home), { cwd, warm: [...warm, home] }];
    if (this.isProfiled) {
      const found = await profile(command, settings, surroundings, this.folder);
      if (this.rows.includes(row)) this.trial.results.profiles.set(row, found);
      return;
    }
    const measured = await measure(command, settings, surroundings);
    const { first, changed, prune } = REPOSITORY_ROWS;
    if ([first, changed, prune].includes(row)) measured.storedBytes = bytesIn(filesIn(join(home, 'repo')));
    if (this.rows.includes(row)) this.trial.results.add(row, contender.name, measured);
  }

  private untimed(contender: Contender, words: string[], cwd?: string) {
    return run([...contender.program, ...words], contender.settings(this.homeOf(contender)), cwd);
  }

  private homeOf(contender: Contender) {
    return join(this.folder, contender.name);
  }
}
