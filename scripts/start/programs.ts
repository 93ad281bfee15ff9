import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { startErrors } from './errors.js';

export const CHECKOUT = resolve(import.meta.dirname, '../../..');

const BKP = join(CHECKOUT, 'dist/agent/main.js');
const SERVICES = {
  coordinator: [join(CHECKOUT, 'dist/coordinator/main.js'), 'serve'],
  agent: [BKP, 'agent'],
};
const LIFELINE = new URL('./lifeline.js', import.meta.url).href;
const LAST_LINES = 10;

export const shellQuoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** The two built commands, run as a user would run them, on state that stays between runs. */
export class Programs {
  readonly env: NodeJS.ProcessEnv & Record<'BKP_STATE_DIR' | 'BKP_AGENT_DIR' | 'BKP_CACHE_DIR', string>;
  /** Rejects if a service ends. */
  readonly failure: Promise<never>;
  private fail: (error: Error) => void = () => undefined;
  private readonly children: ChildProcess[] = [];
  private stopping = false;

  constructor(state: string) {
    const folder = (setting: string | undefined, name: string): string =>
      resolve(setting || join(state, name));
    const agent = folder(process.env.BKP_AGENT_DIR, 'agent');
    this.env = {
      ...process.env,
      BKP_STATE_DIR: folder(process.env.BKP_STATE_DIR, 'coordinator'),
      BKP_AGENT_DIR: agent,
      BKP_CACHE_DIR: resolve(process.env.BKP_CACHE_DIR || join(agent, 'cache')),
    };
    this.failure = new Promise((_, reject) => (this.fail = reject));
  }

  get agentFolders(): string[] {
    return [this.env.BKP_AGENT_DIR, this.env.BKP_CACHE_DIR];
  }

  get logFolder(): string {
    return join(this.env.BKP_STATE_DIR, 'logs');
  }

  /** What to type for `bkp` on this device. */
  get shellCommand(): string {
    return `BKP_AGENT_DIR=${shellQuoted(this.env.BKP_AGENT_DIR)} ${shellQuoted(BKP)}`;
  }

  startService(name: keyof typeof SERVICES): void {
    const logPath = join(this.logFolder, `${name}.log`);
    mkdirSync(dirname(logPath), { recursive: true, mode: 0o700 });
    const log = openSync(logPath, 'w', 0o600);
    this.launch(SERVICES[name], ['ignore', log, log]).on('exit', () => {
      const lastWords = readFileSync(logPath, 'utf8').trimEnd().split('\n').slice(-LAST_LINES).join('\n');
      this.fail(startErrors.start_program_ended(name, lastWords));
    });
  }

  /** Runs `bkp` to its end. */
  async bkp(args: string[], input: string): Promise<void> {
    const child = this.launch([BKP, ...args], ['pipe', 'ignore', 'pipe']);
    child.stdin?.on('error', () => undefined).end(input);
    const [complaint] = await Promise.all([text(child.stderr!), once(child, 'close')]);
    if (child.exitCode !== 0) throw startErrors.start_request_failed(`bkp ${args[0]}`, complaint.trim());
  }

  /** In reverse order, so that the agent goes before its coordinator. */
  async stop(): Promise<void> {
    this.stopping = true;
    for (const child of this.children.toReversed()) {
      if (child.kill('SIGTERM')) await once(child, 'exit');
    }
  }

  private launch(args: string[], stdio: ('ignore' | 'pipe' | number)[]): ChildProcess {
    if (this.stopping) throw new Error('Interrupted.');
    const child = spawn(process.execPath, ['--import', LIFELINE, ...args], {
      env: this.env,
      stdio: [...stdio, 'ipc'],
    });
    this.children.push(child);
    return child;
  }
}
