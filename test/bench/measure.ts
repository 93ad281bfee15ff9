import { runProgram } from '../harness/processes.js';
import { tool } from '../harness/programs.js';

export type Settings = Record<string, string | undefined>;

export interface Measurement {
  wallSeconds: number;
  cpuSeconds: number;
  peakBytes: number;
  storedBytes?: number;
}

export interface Surroundings {
  cwd?: string;
  /** Folders to read into memory first. */
  warm?: string[];
}

/** Runs a program that must succeed, with no settings but these. Gives what it printed. */
export async function run([program, ...args]: string[], settings: Settings = {}, cwd?: string) {
  const printed = await runProgram(program, args, { env: { PATH: process.env.PATH, ...settings }, cwd });
  if (printed.code !== 0)
    throw new Error(
      `${[program, ...args].join(' ')} failed:\n${printed.stdout.slice(-2000)}${printed.stderr}`,
    );
  return printed;
}

/** Nobody is to pay for what an earlier command left to write, or for what the kernel chose to forget. */
export async function prepareDisks(warm: string[] = []) {
  if (warm.length > 0) await run(['sh', '-c', 'find "$@" -type f -exec cat {} + >/dev/null', 'sh', ...warm]);
  await run(['sync']);
}

/** Times a whole process, start-up included. */
export async function measure(
  command: string[],
  settings: Settings = {},
  { cwd, warm }: Surroundings = {},
): Promise<Measurement> {
  await prepareDisks(warm);
  const silent = ['sh', '-c', 'exec "$@" >/dev/null', 'sh'];
  const start = performance.now();
  const { stderr } = await run([tool('time'), '--format=%U %S %M', ...silent, ...command], settings, cwd);
  const wallSeconds = (performance.now() - start) / 1000;
  const [user, system, peakKib] = stderr.trimEnd().split('\n').at(-1)!.split(' ').map(Number);
  return { wallSeconds, cpuSeconds: user + system, peakBytes: peakKib * 1024 };
}

/** Each round starts with the next one. */
export function inTurn<T>(contenders: T[], round: number) {
  const first = round % contenders.length;
  return [...contenders.slice(first), ...contenders.slice(0, first)];
}
