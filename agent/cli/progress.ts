import type { SingleBar } from 'cli-progress';
import { formatBytes } from './format.js';

export interface ProgressBar {
  /** Until the total is known, only the running figures show. */
  setTotal(bytes: number): void;
  update(bytes: number, detail?: string): void;
}

/** Gives `work` a bar on standard error if that is a terminal, and none otherwise. */
export async function withProgress<T>(work: (bar?: ProgressBar) => Promise<T>): Promise<T> {
  if (!process.stderr.isTTY) return work();
  const { default: library } = await import('cli-progress');
  let totalKnown = false;
  const bar: SingleBar = new library.SingleBar({
    stream: process.stderr,
    clearOnComplete: true,
    barsize: 20,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    etaBuffer: 1000,
    etaAsynchronousUpdate: true,
    format: (options, { value, total, progress, eta }, { detail }: { detail: string }) => {
      const done = formatBytes(value);
      if (!totalKnown) return `${done}  ${detail}`;
      const left = Number.isFinite(Number(eta)) ? `${library.Format.TimeFormat(eta, options, 1)} left` : '';
      return `${library.Format.BarFormat(progress, options)} ${Math.floor(progress * 100)}%  ${done} of ${formatBytes(total)}  ${detail}  ${left}`;
    },
  });
  bar.start(Number.MAX_SAFE_INTEGER, 0, { detail: '' });
  try {
    return await work({
      setTotal(bytes) {
        totalKnown = true;
        bar.setTotal(bytes);
      },
      update: (bytes, detail = '') => bar.update(bytes, { detail }),
    });
  } finally {
    bar.stop();
  }
}
