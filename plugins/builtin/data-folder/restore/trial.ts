import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, isWithin, messageOf, SECOND } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { request } from '../request.js';
import type { RestoreTestConfig } from '../service/config.js';

const POLL_INTERVAL = SECOND / 10;
const REQUEST_TIMEOUT = 5 * SECOND;
const LAST_WORDS_LENGTH = 2000;

interface Trial {
  /** The restored copy. */
  folder: string;
  home: string;
  /** The data folder that must not be touched. */
  live: string;
  signal: AbortSignal;
}

/** Starts the application on a restored copy, waits until it is healthy, and ends it with all that it started. */
export async function tryApplication(
  config: RestoreTestConfig,
  { folder, home, live, signal }: Trial,
): Promise<void> {
  const command = typeof config.command === 'string' ? ['sh', '-c', config.command] : config.command;
  const words = [...command, ...Object.values(config.env)].flatMap((text) => text.split(/[\s"'=:;]+/));
  if (words.some((word) => word.startsWith('/') && isWithin(live, word)))
    throw errors.restore_test_failed(`its command names the live data folder ${live}. Use $DATA or {data}.`);

  const port = String(await freePort());
  const fill = (text: string): string =>
    text.replace(/\{(port|data)\}/g, (_, name) => (name === 'port' ? port : folder));
  const url = fill(config.health_url);
  const ask = (): Promise<unknown> =>
    request({ url, timeout: REQUEST_TIMEOUT, signal }).then(
      () => undefined,
      (error: unknown) => error,
    );
  if (!hasCode(await ask(), 'no_answer'))
    throw errors.restore_test_failed(
      'something answers at "health_url" already, maybe the live application. Use {port} in it.',
    );

  // Our own environment would lead the copy to the live worker and the live backup folder.
  const { PATH, LANG, TZ } = process.env;
  const own = Object.entries(config.env).map(([name, value]) => [name, fill(value)] as const);
  const env = {
    PATH,
    LANG,
    TZ,
    HOME: home,
    DATA: folder,
    BACKUP: '',
    PORT: port,
    ...Object.fromEntries(own),
  };
  // A shell line gets the folder through its variable, whatever characters its path has.
  const [program, ...args] = command.map((word) =>
    fill(typeof config.command === 'string' ? word.replaceAll('{data}', '"$DATA"') : word),
  );
  const child = spawn(program!, args, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  let ending: string | undefined;
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (piece) => (output = (output + String(piece)).slice(-LAST_WORDS_LENGTH)));
  const ended = once(child, 'close').then(
    () => (ending = `ended with ${child.signalCode ?? `status ${child.exitCode}`} before it was healthy.`),
    (error: unknown) => (ending = `could not be started: ${messageOf(error)}.`),
  );

  try {
    const deadline = performance.now() + config.timeout_seconds * SECOND;
    for (let trouble = await ask(); trouble !== undefined; trouble = await ask()) {
      if (performance.now() > deadline)
        ending ??= `was not healthy after ${config.timeout_seconds} s. ${messageOf(trouble)}`;
      if (ending)
        throw errors.restore_test_failed(
          `the application ${ending}${output && `\nIts last words:\n${output.trimEnd()}`}`,
        );
      await sleep(POLL_INTERVAL, undefined, { signal });
    }
  } finally {
    killGroup(child.pid);
    // A process that left the group could hold these open for good.
    child.stdout.destroy();
    child.stderr.destroy();
    await ended;
  }
}

function killGroup(leader: number | undefined): void {
  try {
    if (leader !== undefined) process.kill(-leader, 'SIGKILL');
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
