import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { prepareDisks, run, type Settings, type Surroundings } from './measure.js';

const SAMPLES_PER_SECOND = 2000;

/** The work that any program must do for the same result, by what `perf` calls it. */
const FIXED_WORK = {
  zstd: /binding\.node/,
  'SHA-256': /sha256_block/,
  'AES, Poly1305': /aesni|poly1305/,
  scrypt: /scrypt/,
  Kernel: /kernel\.kallsyms/,
};
export const KINDS_OF_WORK = [...Object.keys(FIXED_WORK), 'The rest'];

export interface Profile {
  /** CPU seconds, in the order of `KINDS_OF_WORK`. */
  spent: number[];
  /** The wall time if the rest took none, and all but scrypt were shared evenly among the cores. */
  floorSeconds: number;
}

/** Runs a command under Linux's `perf`, and sorts its CPU time into kinds of work. */
export async function profile(
  command: string[],
  settings: Settings,
  { cwd, warm }: Surroundings,
  scratch: string,
): Promise<Profile> {
  const data = join(scratch, 'perf.data');
  await prepareDisks(warm);
  await run(['perf', 'record', `--freq=${SAMPLES_PER_SECOND}`, '-o', data, '--', ...command], settings, cwd);
  const { stdout } = await run(['perf', 'script', '-i', data, '--fields=ip,sym,dso']);

  const patterns = [...Object.values(FIXED_WORK), /./];
  const spent = patterns.map(() => 0);
  for (const sample of stdout.trim().split('\n'))
    spent[patterns.findIndex((pattern) => pattern.test(sample))] += 1 / SAMPLES_PER_SECOND;

  const scrypt = spent[KINDS_OF_WORK.indexOf('scrypt')];
  const others = spent.slice(0, -1).reduce((sum, each) => sum + each) - scrypt;
  const cores = availableParallelism();
  // Without the key, only the kernel has anything to do.
  const meanwhile = Math.min(spent[KINDS_OF_WORK.indexOf('Kernel')], scrypt * (cores - 1));
  return { spent, floorSeconds: scrypt + (others - meanwhile) / cores };
}
