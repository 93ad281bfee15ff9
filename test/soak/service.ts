import { isAlive, until } from '../harness/processes.js';
import type { Finding } from './findings.js';
import { signal } from './signals.js';

export interface Program {
  /** May fail while what it depends on is away. */
  start(): Promise<void>;
  readonly pid: number | undefined;
  readonly output: string;
}

/** Keeps a program running, as systemd would. One that ends unasked has crashed, which no fault should cause. */
export class Service {
  private isWanted = false;
  private starting = Promise.resolve();

  constructor(
    readonly name: string,
    readonly program: Program,
    findings: Finding[],
  ) {
    setInterval(() => {
      if (!this.isWanted || isAlive(this.pid)) return;
      findings.push({ kind: 'crash', detail: `${name} ended with: ${program.output.slice(-1000)}` });
      void this.start();
    }, 250).unref();
  }

  get pid() {
    return this.program.pid!;
  }

  start() {
    this.isWanted = false;
    const tryOnce = () =>
      this.program.start().then(
        () => (this.isWanted = true),
        () => false,
      );
    return (this.starting = until(tryOnce).then(() => undefined));
  }

  /** `others` get the same signal at the same moment. */
  async stop(by: NodeJS.Signals, others: number[] = []) {
    if (!this.isWanted) await this.starting;
    this.isWanted = false;
    signal([this.pid, ...others], by);
    await until(() => !isAlive(this.pid));
  }
}
