import { spawn, type ChildProcess } from 'node:child_process';
import { randomBytes, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { CoordinatorApi } from './coordinator-api.js';
import { killMongodOf } from './mongo.js';
import { BKP_COORDINATOR, tool } from './programs.js';
import { makeScratchFolder, removeFolder } from './scratch.js';

type Settings = Record<string, string | undefined>;

/** The built `bkp-coordinator serve`, on loopback ports and a state folder of its own. */
export class TestCoordinator {
  readonly stateDir = makeScratchFolder();
  readonly api: CoordinatorApi;
  /** The environment of the next start. An undefined value unsets a variable. */
  readonly settings: Settings;
  /** All that it has printed, over every start. */
  output = '';
  /** A command to put in front of the next start. */
  launcher: string[] = [];
  private child: ChildProcess | undefined;

  private constructor(firstPort: number, settings: Settings) {
    this.settings = {
      BKP_STATE_DIR: this.stateDir,
      BKP_HTTP_PORT: String(firstPort),
      BKP_GRPC_PORT: String(firstPort + 1),
      BKP_ADMIN_TOKEN: randomBytes(24).toString('hex'),
      BKP_MONGOD: tool('mongod'),
      BKP_SCHEDULER_TICK_SECONDS: '0.5',
      BKP_RETRY_SECONDS: '0.1',
      ...settings,
    };
    this.api = new CoordinatorApi(
      `http://127.0.0.1:${this.settings.BKP_HTTP_PORT}`,
      this.settings.BKP_ADMIN_TOKEN ?? '',
    );
  }

  /** Not yet started. Call `dispose` when done with it. */
  static async create(settings: Settings = {}) {
    return new TestCoordinator(await freePorts(3), settings);
  }

  /** Ready for requests. Call `dispose` when done with it. */
  static async start(settings: Settings = {}) {
    const coordinator = await TestCoordinator.create(settings);
    await coordinator.start().catch(async (error: unknown) => {
      await coordinator.dispose();
      throw error;
    });
    return coordinator;
  }

  /** Starts it, again if need be, and waits until it is ready. Rejects with its output if it exits. */
  async start() {
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('BKP_'));
    const [program, ...args] = [...this.launcher, process.execPath, BKP_COORDINATOR, 'serve'];
    const child = spawn(program, args, {
      env: { ...Object.fromEntries(inherited), ...this.settings },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.child = child;
    const earlier = this.output.length;
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (this.output += text));
    let closed = false;
    child.once('close', () => (closed = true));

    while (!(await this.isReady())) {
      if (closed) throw new Error(`The coordinator exited:\n${this.output.slice(earlier)}`);
      await sleep(50);
    }
  }

  /** Sends the signal to the coordinator alone, and gives its exit code. SIGKILL orphans its mongod. */
  async stop(signal: NodeJS.Signals = 'SIGINT') {
    const child = this.child;
    if (child && child.exitCode === null && child.signalCode === null) {
      child.kill(signal);
      await once(child, 'exit');
    }
    return child?.exitCode;
  }

  get pid() {
    return this.child?.pid;
  }

  async kill() {
    await this.stop('SIGKILL');
  }

  /** Ends its processes at once and deletes its state. */
  async dispose() {
    await this.kill();
    await killMongodOf(this.stateDir);
    removeFolder(this.stateDir);
  }

  private isReady() {
    return this.api.request('GET', '/healthz').then(
      ({ status }) => status === 200,
      () => false,
    );
  }
}

/** A ready coordinator that goes when the running test ends, and prints its log if the test failed. */
export async function startCoordinator(settings: Settings = {}) {
  const coordinator = await TestCoordinator.start(settings);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.error(coordinator.output);
    await coordinator.dispose();
  });
  return coordinator;
}

/** The first of `count` free ports in a row. They lie below the range that outgoing connections draw on. */
export async function freePorts(count: number): Promise<number> {
  const first = 10_000 + 10 * randomInt(2000);
  const free = await Promise.all(Array.from({ length: count }, (_, offset) => isFree(first + offset)));
  return free.every(Boolean) ? first : freePorts(count);
}

function isFree(port: number) {
  return new Promise<boolean>((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
