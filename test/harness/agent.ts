import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Status } from '../../agent/status.js';
import { childrenOf, isAlive, runProgram, until } from './processes.js';
import { BKP } from './programs.js';
import { scratchFolder } from './scratch.js';

/** The built `bkp` on a device of its own. It goes when the running test ends. */
export class TestAgent {
  /** Holds the agent's folder and its cache, like a home folder. */
  readonly home = scratchFolder();
  readonly folder = join(this.home, 'agent');
  /** All that `bkp agent` has printed, over every start. */
  output = '';
  private child: ChildProcess | undefined;
  readonly env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    BKP_AGENT_DIR: this.folder,
    BKP_CACHE_DIR: join(this.home, 'cache'),
    BKP_LOG_LEVEL: 'debug',
  };

  /** `launcher` is a command to put in front of `bkp agent`. */
  constructor(private readonly launcher: string[] = []) {
    onTestFinished(async ({ task }) => {
      if (task.result?.state === 'fail') console.error(this.output);
      const jobs = this.jobProcesses();
      await this.stop('SIGKILL');
      await until(() => !jobs.some(isAlive));
    });
  }

  get pid() {
    return this.child!.pid!;
  }

  /** A command in the device's shell. */
  bkp(args: string[], input?: string) {
    return runProgram(process.execPath, [BKP, ...args], { env: this.env, input });
  }

  async status() {
    return JSON.parse((await this.bkp(['status', '--json'])).stdout) as Status;
  }

  start() {
    const [program, ...args] = [...this.launcher, process.execPath, BKP, 'agent'];
    this.child = spawn(program!, args, { env: this.env, stdio: ['ignore', 'ignore', 'pipe'] });
    this.child.stderr!.on('data', (text) => (this.output += text));
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM') {
    this.child?.kill(signal);
    return this.exited();
  }

  async exited() {
    if (this.child?.exitCode === null && this.child.signalCode === null) await once(this.child, 'exit');
    return this.child?.exitCode;
  }

  jobProcesses() {
    return this.child?.exitCode === null ? childrenOf(this.pid) : [];
  }

  readState(name: string) {
    return JSON.parse(readFileSync(join(this.folder, name), 'utf8'));
  }

  editState(name: string, changes: object) {
    writeFileSync(join(this.folder, name), JSON.stringify({ ...this.readState(name), ...changes }));
  }
}
