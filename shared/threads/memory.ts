import { MessageChannel } from 'node:worker_threads';

const { port1: nowhere } = new MessageChannel();
nowhere.close();

/** The buffers that can be moved: those of views that have their memory to themselves. */
export function movable(views: Uint8Array[]): ArrayBuffer[] {
  return views.flatMap(({ buffer, length }) =>
    buffer instanceof ArrayBuffer && buffer.byteLength === length ? [buffer] : [],
  );
}

/** Frees buffers now, by moving them to a closed port. Left to the collector, a hundred megabytes pile up. */
export function free(buffers: ArrayBuffer[]): void {
  if (buffers.length > 0) nowhere.postMessage(undefined, buffers);
}
