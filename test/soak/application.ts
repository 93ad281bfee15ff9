import { EventEmitter } from 'node:events';
import { existsSync, mkdirSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KIB, MIB } from '../../shared/sizes.js';
import { describeTree } from '../harness/compare.js';
import { noise } from '../harness/workbench.js';
import { Chance } from './chance.js';

/** In the tree: the number of the pause that it was saved in. */
export const PAUSE_NUMBER = 'pause-number';

const TICK = 50;
const EDITS_PER_TICK = 1 / 6;
const NAMES = Array.from({ length: 40 }, (_, n) => `${n % 3}/${n % 4}/file-${n}`);
/** More than a pack. */
const VIDEO_BYTES = 20 * MIB;
const SAME_TIME = 1_700_000_000;

/**
 * What a device is for: a program that changes a tree without rest, except while a backup has paused it.
 * It notes the tree at each pause, so the checker knows what every snapshot must hold.
 */
export class Application extends EventEmitter<{ paused: [] }> {
  readonly tree: string;
  readonly pauses: { at: Date; tree: ReturnType<typeof describeTree> }[] = [];
  readonly commands: { before: string; after: string };
  private readonly paused: string;
  private readonly pausedTwice: string;
  private readonly chance: Chance;
  private mustEdit = false;

  constructor(folder: string, seed: string) {
    super();
    this.chance = new Chance(seed);
    [this.tree, this.paused, this.pausedTwice] = ['tree', 'paused', 'paused-twice'].map((name) =>
      join(folder, name),
    );
    const [paused, pausedTwice] = [this.paused, this.pausedTwice].map((path) => `'${path}'`);
    this.commands = {
      before: `mkdir ${paused} || touch ${pausedTwice}; until [ -e ${paused}/quiet ]; do sleep 0.05; done`,
      // Twice, since "quiet" can be written in the middle of the first.
      after: `rm -rf ${paused} || rm -rf ${paused}`,
    };
    for (const name of NAMES) this.rewrite(join(this.tree, name));
    setInterval(() => this.tick(), TICK).unref();
  }

  get isPaused() {
    return existsSync(this.paused);
  }

  /** Whether a run ever found it still paused by an earlier one. */
  get wasLeftPaused() {
    return existsSync(this.pausedTwice);
  }

  private tick() {
    if (this.isPaused) return this.fallQuiet();
    // At once after a resume, so that one which comes too early spoils its snapshot.
    if (this.mustEdit || this.chance.share() < EDITS_PER_TICK) this.edit();
    this.mustEdit = false;
  }

  private fallQuiet() {
    const quiet = join(this.paused, 'quiet');
    if (existsSync(quiet)) return;
    writeFileSync(join(this.tree, PAUSE_NUMBER), String(this.pauses.length));
    this.pauses.push({ at: new Date(), tree: describeTree(this.tree) });
    this.mustEdit = true;
    try {
      writeFileSync(quiet, '');
      this.emit('paused');
    } catch {
      // It has been resumed already.
    }
  }

  private edit() {
    const { chance } = this;
    const [path, video, roll] = [
      join(this.tree, chance.pick(NAMES)),
      join(this.tree, 'video'),
      chance.share(),
    ];
    if (roll < 0.003) writeFileSync(video, noise(VIDEO_BYTES, chance.share()));
    else if (roll < 0.03) rmSync(video, { force: true });
    else if (roll < 0.1) rmSync(path, { force: true });
    else if (roll < 0.2) this.relink(`${path}.link`);
    // With the same size and modification time, only its ctime tells.
    else if (roll < 0.5 && existsSync(path)) this.rewrite(path, statSync(path).size);
    else this.rewrite(path);
  }

  private rewrite(path: string, size = this.chance.between(0, 100 * KIB)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, noise(size, this.chance.share()).toString('hex').slice(0, size));
    utimesSync(path, SAME_TIME, SAME_TIME);
  }

  private relink(path: string) {
    rmSync(path, { force: true });
    symlinkSync(this.chance.pick(NAMES), path);
  }
}
