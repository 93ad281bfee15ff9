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

/** A Buffer arrives from another thread as a plain Uint8Array. This makes it one again, without a copy. */
export function asBuffer({ buffer, byteOffset, length }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, length);
}
