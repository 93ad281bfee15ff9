import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../shared/clock.js';
import { childrenOf, descendantsOf, runProgram } from '../harness/processes.js';
import { BKP, tool } from '../harness/programs.js';
import { Application } from './application.js';
import { Disk } from './disk.js';
import type { Fleet } from './fleet.js';
import { Service } from './service.js';

const RUN_WAIT = 4 * SECOND;

/** A real agent, with a disk and a clock of its own, that backs up an application every minute. */
export class Device {
  id = '';
  runsHit = 0;
  readonly application: Application;
  /** For the agent's state and cache. */
  readonly disk: Disk;
  readonly service: Service;
  private readonly clockFile: string;
  private readonly env: NodeJS.ProcessEnv;

  constructor(
    private readonly fleet: Fleet,
    readonly name: string,
    seed: string,
  ) {
    const folder = join(fleet.folder, name);
    this.disk = new Disk(join(folder, 'disk'));
    this.application = new Application(folder, `${seed} ${name}`);
    this.clockFile = join(folder, 'clock');
    this.setClock(0);
    const env = (this.env = {
      PATH: process.env.PATH,
      BKP_AGENT_DIR: join(this.disk.folder, 'agent'),
      BKP_CACHE_DIR: join(this.disk.folder, 'cache'),
      ...clockSettings(this.clockFile),
    });
    const program = {
      pid: undefined as number | undefined,
      output: '',
      async start() {
        const child = spawn(process.execPath, [BKP, 'agent'], { env, stdio: ['ignore', 'ignore', 'pipe'] });
        child.stderr.on('data', (text) => (program.output += text));
        program.pid = child.pid;
        await once(child, 'spawn');
      },
    };
    this.service = new Service(name, program, fleet.findings);
  }

  async enroll() {
    const { tree, commands } = this.application;
    const sources = [{ name: 'data', plugin: 'files', config: { paths: [tree], ...commands } }];
    const device = { name: this.name, schedule: '* * * * *', sources };
    this.id = (await this.fleet.api.post(`/api/devices?tenant=${this.fleet.tenant}`, device)).id;
    const { token } = await this.fleet.call<{ token: string }>('POST', this.route('/enrollment'));
    const flags = Object.values(commands).flatMap((line) => ['--allow-command', line]);
    const { code, stderr } = await runProgram(process.execPath, [BKP, 'enroll', ...flags], {
      env: this.env,
      input: token,
    });
    if (code !== 0) throw new Error(stderr);
    await this.service.start();
  }

  route(path = '') {
    return `/api/devices/${this.id}${path}?tenant=${this.fleet.tenant}`;
  }

  /** Asks for a backup, and waits until `delay` after one has paused the application. False if no job is at work then. */
  async catchRun(delay = 0, wait = RUN_WAIT) {
    void this.fleet.tryCall('POST', this.route('/run'));
    const paused = await once(this.application, 'paused', { signal: AbortSignal.timeout(wait) }).catch(
      () => false,
    );
    if (paused && delay > 0) await sleep(delay);
    const isCaught = paused && this.jobs().length > 0;
    if (isCaught) this.runsHit++;
    return isCaught;
  }

  jobs() {
    return childrenOf(this.service.pid);
  }

  processes() {
    return [this.service.pid, ...descendantsOf(this.service.pid)];
  }

  /** Nothing gets to tidy up. Gives the way to start again. */
  async reboot() {
    await this.service.stop('SIGKILL', descendantsOf(this.service.pid));
    return () => this.service.start();
  }

  setClock(offset: number) {
    writeFileSync(`${this.clockFile}.new`, `${offset < 0 ? '' : '+'}${offset / SECOND}`);
    renameSync(`${this.clockFile}.new`, this.clockFile);
  }
}

/** libfaketime moves the wall clock, for TLS too, by the offset in a file. */
function clockSettings(file: string) {
  const library = execFileSync(tool('faketime'), ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD']);
  return {
    LD_PRELOAD: library.toString().trim(),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_CACHE_DURATION: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
    NO_FAKE_STAT: '1',
  };
}
