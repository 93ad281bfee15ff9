import { spawnSync } from 'node:child_process';
import { tool } from '../harness/programs.js';

export interface Measurement {
  wallSeconds: number;
  cpuSeconds: number;
  peakBytes: number;
}

/** Runs a whole process, start-up included, after flushing what earlier ones left to write. */
export function measure(command: string[], env: NodeJS.ProcessEnv): Measurement {
  spawnSync('sync');
  const { status, stderr } = spawnSync(tool('time'), ['--format=%e %U %S %M', ...command], {
    env,
    encoding: 'utf8',
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  if (status !== 0) throw new Error(`${command.join(' ')} failed:\n${stderr}`);
  const [wall, user, system, peakKib] = stderr.trimEnd().split('\n').at(-1)!.split(' ').map(Number);
  return { wallSeconds: wall, cpuSeconds: user + system, peakBytes: peakKib * 1024 };
}

export function median(values: number[]) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
