import { hash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { scratchFolder } from '../scratch.js';
import { contentOf, imageAfter, layOut, stepsToMake, type Image } from './image.js';
import { addSteps, type Inode, type Step } from './steps.js';
import { readTrace, tracingInto } from './trace.js';

export interface Cuts<Claim extends string> {
  /** What the program may have told the world, by what it then writes to a pipe or socket. */
  claims?: Record<Claim, RegExp>;
  /** Of the states that differ only in files that this does not match, the fullest stands for all. */
  matters?: RegExp;
  /** Syncs to take out of the trace, by path. That of a whole file system is called "everything". */
  without?: RegExp;
  /** Only the cut after the program's end, with nothing that was not synced. */
  worstOnly?: boolean;
}

export type Judge<Claim extends string> = (claimed: ReadonlySet<Claim>) => unknown;

const SEEDED_MIXES = 12;

/** Which of the steps that were not synced reached the disk all the same. */
const MIXES: ((step: Step, position: number) => boolean)[] = [
  () => false,
  ({ kind }) => kind === 'name',
  (step) => step.kind === 'name' && step.namings.every(([, , inode]) => !inode),
  ...Array.from({ length: SEEDED_MIXES }, (_, seed) => (step: Step, position: number) => {
    return (step.kind === 'name' || seed % 2 === 0) && hash('md5', `${seed} ${position}`) < '8';
  }),
];

/**
 * A folder on a disk that keeps only what POSIX promises: a file's data after its fsync, a name or a removal
 * after the fsync of its folder, and everything after a syncfs. It is filled from traces of real programs.
 */
export class ModelDisk {
  private readonly top: Inode = { type: 'folder' };
  private readonly traces = scratchFolder();
  private traceCount = 0;
  private steps: Step[] = [];
  /** Where the last program began. */
  private start = 0;

  constructor(readonly root = join(scratchFolder(), 'disk')) {
    mkdirSync(root, { recursive: true });
    this.settle();
  }

  /** Takes all that the folder holds now for durable. */
  settle() {
    this.steps = stepsToMake(this.top, this.root);
    this.steps.push({ kind: 'sync', path: 'what was there', covers: this.steps.length });
  }

  /** A command to put in front of one program, and a call that adds its steps once it has been told to end. */
  tracing() {
    const file = join(this.traces, String(this.traceCount++));
    const finish = async () => {
      const calls = await readTrace(file);
      this.start = this.steps.length;
      addSteps(this.steps, this.root, this.top, calls);
      const real = imageAfter(this.top, stepsToMake(this.top, this.root));
      expect(digestsOf(imageAfter(this.top, this.steps)), 'the model missed a call').toEqual(digestsOf(real));
    };
    return { launcher: tracingInto(file), finish };
  }

  /** Traces a command, which must succeed. */
  async record(
    run: (launcher: string[]) => Promise<{ code: number | null; stdout: string; stderr: string }>,
  ) {
    const { launcher, finish } = this.tracing();
    const { code, stdout, stderr } = await run(launcher);
    expect(code, stderr).toBe(0);
    await finish();
    return stdout;
  }

  /** As if the last program had been killed, with the power on, just before its first such sync. */
  killBeforeSyncOf(path: RegExp) {
    const sync = this.steps.slice(this.start).find((step) => step.kind === 'sync' && path.test(step.path));
    if (sync?.kind !== 'sync') throw new Error(`There was no sync of ${path}.`);
    this.steps.length = sync.covers;
    this.powerStaysOn();
  }

  /** Lays out all that was written, for the next program to find. */
  powerStaysOn() {
    layOut(imageAfter(this.top, this.steps), this.root);
  }

  /** Lays out only what had been synced when the last program said this, or else when it ended. */
  layOutWorst(said?: RegExp) {
    if (said)
      this.steps.length = this.steps.findIndex((step) => step.kind === 'say' && said.test(step.text)) + 1;
    layOut(this.states({ worstOnly: true })[0].image, this.root);
  }

  /** Lays out, and has judged, each state in which a power cut during or after the last program leaves the folder. */
  async cutPower<Claim extends string = never>(cuts: Cuts<Claim>, judge: Judge<Claim>) {
    const states = this.states(cuts);
    for (const claim of Object.keys(cuts.claims ?? {}) as Claim[])
      expect([...states[0].claimed], 'the claims that were heard').toContain(claim);
    for (const { image, claimed } of states) {
      layOut(image, this.root);
      try {
        await judge(claimed);
      } catch (cause) {
        const state = `claimed [${[...claimed]}] and left:\n${[...image.keys()].join('\n')}`;
        throw new Error(`A power cut did harm. The program had ${state}`, { cause });
      }
    }
  }

  /** Proves the judge: without each of these syncs, it must find harm. */
  async expectNeeded<Claim extends string = never>(syncs: RegExp[], cuts: Cuts<Claim>, judge: Judge<Claim>) {
    for (const without of syncs)
      await expect(this.cutPower({ ...cuts, without }, judge), String(without)).rejects.toThrow('did harm');
  }

  /** The latest first. */
  private states<Claim extends string>({ claims, matters = /./, without, worstOnly }: Cuts<Claim>) {
    const states = new Map<string, { image: Image; claimed: Set<Claim> }>();
    const positions = new Map(this.steps.map((step, position) => [step, position]));
    const claimed = new Set<Claim>();
    const changes: Step[] = [];
    /** For each change that is not durable, the inodes whose sync it still needs. */
    const unsynced = new Map<Step, Set<Inode>>();

    for (const [position, step] of this.steps.entries()) {
      const isLast = position === this.steps.length - 1;
      if (step.kind === 'say') {
        const heard = Object.entries<RegExp>(claims ?? {}).filter(([, said]) => said.test(step.text));
        if (position >= this.start) for (const [claim] of heard) claimed.add(claim as Claim);
        if (heard.length === 0 && !isLast) continue;
      } else if (step.kind !== 'sync') {
        changes.push(step);
        unsynced.set(
          step,
          new Set(step.kind === 'data' ? [step.inode] : step.namings.map(([folder]) => folder)),
        );
      } else if (position < this.start || !without?.test(step.path)) {
        for (const [change, needs] of unsynced) {
          if (positions.get(change)! >= step.covers) break;
          if (!step.inode || (needs.delete(step.inode) && needs.size === 0)) unsynced.delete(change);
        }
      }
      if (position < this.start || (worstOnly && !isLast)) continue;

      for (const reached of unsynced.size > 0 && !worstOnly ? MIXES : MIXES.slice(0, 1)) {
        const kept = changes.filter(
          (change) => !unsynced.has(change) || reached(change, positions.get(change)!),
        );
        const image = imageAfter(this.top, kept);
        const files = [...image].filter(([path, { type }]) => type !== 'folder' && matters.test(path));
        const versions = files.map(
          ([path, { writes }]) => `${path}:${writes.map((each) => positions.get(each))}`,
        );
        const key = [...claimed, ...versions.sort()].join('\n');
        if (image.size >= (states.get(key)?.image.size ?? 0))
          states.set(key, { image, claimed: new Set(claimed) });
      }
    }
    return [...states.values()].reverse();
  }
}

function digestsOf(image: Image) {
  const digests = [...image].map(([path, entry]) => [path, entry.target ?? hash('md5', contentOf(entry))]);
  return Object.fromEntries(digests);
}
