import { createReadStream } from 'node:fs';
import { MIB } from '../../shared/sizes.js';

/** A file's content as the `data` of a stream. It is opened only when the engine comes to it. */
export async function* fileStream(path: string): AsyncIterable<Buffer> {
  yield* createReadStream(path, { highWaterMark: MIB }) as AsyncIterable<Buffer>;
}
