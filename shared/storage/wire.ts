import type { IncomingMessage } from 'node:http';
import { BkpError, messageOf } from '../coded-error.js';
import { Lane } from '../network/lane.js';
import type { Limits } from '../network/rate.js';
import { storageErrors } from './errors.js';

const NO_LIMITS: Limits = { upload: Infinity, download: Infinity };

/** A download that broke off part of the way. It is not to be repeated, but taken up where it stopped. */
export class DownloadCut extends BkpError {
  constructor(
    { code, message }: BkpError,
    readonly pieces: Uint8Array[],
    readonly received: number,
    readonly missing: number,
  ) {
    super(code, message, true);
  }
}

/** What all the bodies to and from a storage pass through, to be paced and counted. */
export class Wire {
  readonly up: Lane;
  readonly down: Lane;
  /** What the uploads under way have yet to send. */
  unsent = 0;

  constructor({ upload, download } = NO_LIMITS, onMoved?: () => void) {
    this.up = new Lane(upload, onMoved);
    this.down = new Lane(download, onMoved);
  }

  async *send(data: Uint8Array): AsyncGenerator<Uint8Array> {
    let left = data.length;
    this.unsent += left;
    try {
      for await (const slice of this.up.slices(data)) {
        left -= slice.length;
        this.unsent -= slice.length;
        yield slice;
      }
    } finally {
      this.unsent -= left;
    }
  }

  /** An object's bytes. Reading them slowly is what slows the sender. */
  async *receive(response: IncomingMessage, location: string): AsyncGenerator<Uint8Array> {
    const pieces: Uint8Array[] = [];
    try {
      for await (const piece of response as AsyncIterable<Buffer>) {
        pieces.push(piece);
        yield* this.down.slices(piece);
      }
    } catch (error) {
      const failure = storageErrors.storage_unavailable(location, messageOf(error));
      const received = pieces.reduce((sum, piece) => sum + piece.length, 0);
      const missing = Number(response.headers['content-length']) - received;
      throw received > 0 && missing > 0 ? new DownloadCut(failure, pieces, received, missing) : failure;
    }
  }
}
