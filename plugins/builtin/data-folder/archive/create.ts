import { fork } from 'node:child_process';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BkpError, SECOND, type Clock } from '../../../sdk/index.js';
import type { DataFolderConfig } from '../config.js';
import { errors } from '../errors.js';
import { readMemory, type MemorySources } from '../memory.js';
import { archiveName } from '../names.js';
import type { Dated } from '../retention.js';
import { Target } from '../target.js';
import type { Trigger } from './manifest.js';
import type { Packed, PackerMessage, PackOrder, PackProgress } from './order.js';

export interface ArchiveConfig extends Omit<DataFolderConfig, 'memory'> {
  memory: MemorySources;
}

export interface ArchiveContext {
  trigger: Trigger;
  clock: Clock;
  signal: AbortSignal;
  warn: (message: string) => void;
  onProgress: (progress: PackProgress) => void;
}

export interface Archive extends Dated, Omit<Packed, 'warnings'> {
  path: string;
}

/** Writes and verifies one archive, and only then gives it its name. The worker should be quiet meanwhile. */
export async function createArchive(config: ArchiveConfig, context: ArchiveContext): Promise<Archive> {
  const { data, prefix, patch, exclude, symlinks } = config;
  const { trigger, signal, warn } = context;
  const target = new Target(config);
  const { name, time } = await freeName(target, prefix, context.clock);
  const path = join(target.folder, name);
  const part = `${path}.part`;
  // An emptied folder must not rotate the real archives away. With none yet, there is nothing to lose.
  const allowEmpty = config.allow_empty || (await target.list()).length === 0;

  context.onProgress({ phase: 'archiving', files: 0, bytes: 0 });
  const memory = await readMemory(config.memory, config.memory_timeout_seconds, signal);
  const order = {
    data,
    target: target.folder,
    prefix,
    patch,
    exclude,
    symlinks,
    part,
    time,
    trigger,
    memory,
    allowEmpty,
  };
  try {
    const { warnings, ...packed } = await packInChild(order, context);
    warnings.forEach((warning) => warn(warning));
    await target.publish(name, warn);
    return { name, time, path, ...packed };
  } finally {
    // What will not go now is cleared by the next run.
    const leftovers = [part, scratchFolderOf(part)];
    await Promise.allSettled(leftovers.map((leftover) => rm(leftover, { recursive: true, force: true })));
  }
}

/** Where databases are copied to on their way into `part`. */
export function scratchFolderOf(part: string): string {
  return part.replace(/\.tar\.gz\.part$/, '.copy.part');
}

async function freeName(target: Target, prefix: string, clock: Clock): Promise<Dated> {
  for (let second = Math.floor(clock.now().getTime() / SECOND); ; second++) {
    const time = new Date(second * SECOND);
    const name = archiveName(prefix, time);
    if (!(await target.has(name))) return { name, time };
    // Waiting keeps the name true.
    await sleep(SECOND - (clock.now().getTime() % SECOND));
  }
}

/**
 * A process of its own can read with blocking calls and size its thread pool. Above all, it cannot
 * drop an application's SQLite locks, which closing any descriptor of that file in its process would.
 */
async function packInChild(order: PackOrder, { signal, onProgress }: ArchiveContext): Promise<Packed> {
  signal.throwIfAborted();
  const child = fork(createRequire(import.meta.url).resolve('#data-folder-packer'), {
    execArgv: [],
    env: { UV_THREADPOOL_SIZE: String(availableParallelism() + 1) },
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const stop = (): void => void child.kill('SIGKILL');
  signal.addEventListener('abort', stop);
  let outcome: PackerMessage | undefined;
  child.on('message', (message: PackerMessage) => {
    if ('progress' in message) return onProgress(message.progress);
    outcome = message;
    stop();
  });
  // A failure to send means that the child died, which its exit reports.
  child.send(order, () => undefined);
  await once(child, 'close').finally(() => signal.removeEventListener('abort', stop));

  signal.throwIfAborted();
  if (outcome && 'packed' in outcome) return outcome.packed;
  if (outcome && 'failure' in outcome) throw new BkpError(outcome.failure.code, outcome.failure.message);
  throw errors.packer_died(child.signalCode ?? `status ${child.exitCode}`);
}
