import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../shared/clock.js';
import type { Logger } from '../shared/log.js';

const USUAL_PATIENCE = 2 * SECOND;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The listeners stay: npm passes Ctrl-C on a second time, which must not cut the shutdown short. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => STOP_SIGNALS.forEach((signal) => process.on(signal, resolve)));
}

/** Undoes a start, last step first, however far it got. No step can hold up or skip the ones after it. */
export class Teardown {
  private readonly steps: { undo: () => unknown; patience: number }[] = [];
  private running: Promise<void> | undefined;

  constructor(private readonly log: Logger) {}

  add(undo: () => unknown, patience: number = USUAL_PATIENCE): void {
    this.steps.push({ undo, patience });
  }

  run(): Promise<void> {
    this.running ??= this.undoAll();
    return this.running;
  }

  private async undoAll(): Promise<void> {
    for (let step = this.steps.pop(); step; step = this.steps.pop()) {
      try {
        await Promise.race([step.undo(), sleep(step.patience, undefined, { ref: false })]);
      } catch (error) {
        this.log.warn({ err: error }, 'A step of the shutdown failed');
      }
    }
  }
}
