import { spawn, type ChildProcess } from 'node:child_process';
import { SECOND } from '../../../shared/clock.js';
import type { Logger } from '../../../shared/log.js';

const RESTART_WAIT = SECOND;
const LAST_WORDS_LENGTH = 500;

export interface Command {
  program: string;
  args: string[];
  cwd: string;
}

/** Runs one mongod at a time, and never lets it outlive this process while we have any say. */
export class Supervisor {
  private child: ChildProcess | undefined;
  private restart: NodeJS.Timeout | undefined;
  private stopping = false;
  private readonly terminate = (): void => void this.child?.kill('SIGTERM');
  /** Settles, with the cause, when the present mongod has ended. */
  ended: Promise<string>;

  constructor(
    private readonly command: Command,
    private readonly log: Logger,
  ) {
    process.on('exit', this.terminate);
    this.ended = this.launch();
  }

  /** From now on, a mongod that ends is started again. One that never came up is not worth restarting. */
  keepAlive(): void {
    void this.ended.then((cause) => {
      if (this.stopping) return;
      this.restart = setTimeout(() => {
        this.log.error({ cause }, 'The private mongod ended; starting it again');
        this.ended = this.launch();
        this.keepAlive();
      }, RESTART_WAIT);
    });
  }

  async stop(patience: number): Promise<void> {
    this.stopping = true;
    clearTimeout(this.restart);
    this.terminate();
    const kill = setTimeout(() => this.child?.kill('SIGKILL'), patience);
    await this.ended;
    clearTimeout(kill);
    process.off('exit', this.terminate);
  }

  private launch(): Promise<string> {
    const { program, args, cwd } = this.command;
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(BKP|AWS)_/.test(name)));
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
    this.child = child;
    let lastWords = '';
    child.stderr.on('data', (text: Buffer) => {
      lastWords = (lastWords + text.toString()).slice(-LAST_WORDS_LENGTH);
    });
    return new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) =>
        resolve(`it ended with ${signal ?? `code ${code}`} ${lastWords}`.trim()),
      );
    });
  }
}
