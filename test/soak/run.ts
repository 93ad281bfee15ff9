import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT } from '../harness/programs.js';
import type { Report, SoakOptions } from './soak.js';

/** There, mounts need no root, and no other program can take the port of one that is down. */
const NAMESPACES = ['--map-root-user', '--mount', '--net'];

/** Runs one soak. Its logs are left in `folder`. */
export async function runSoak(options: SoakOptions, folder: string, signal?: AbortSignal) {
  const program = [process.execPath, '--import=tsx', join(import.meta.dirname, 'soak.ts')];
  const child = spawn('unshare', [...NAMESPACES, ...program, JSON.stringify(options)], {
    cwd: PROJECT,
    env: { PATH: process.env.PATH, TMPDIR: folder },
    stdio: ['ignore', 'inherit', 'inherit'],
    signal,
  });
  const [code] = await once(child, 'exit');
  if (code !== 0) throw new Error(`The soak broke off. Its logs are in ${folder}.`);
  return JSON.parse(readFileSync(join(folder, 'report.json'), 'utf8')) as Report;
}
