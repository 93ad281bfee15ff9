import { Lane } from '../network/lane.js';
import type { Limits } from '../network/rate.js';
import type { FolderStorage } from './folder.js';
import { readBody } from './http.js';
import type { ByteRange, Storage } from './storage.js';
import { altered } from './views.js';

/** A folder held to limits, as for one that is a network share. */
export function pacedFolder(folder: FolderStorage, limits: Limits): Storage {
  const up = new Lane(limits.upload);
  const down = new Lane(limits.download);

  async function* slicesOf(key: string, { offset, length }: ByteRange): AsyncGenerator<Uint8Array> {
    for (let done = 0; done < length; done += down.sliceBytes) {
      const slice = { offset: offset + done, length: Math.min(down.sliceBytes, length - done) };
      yield* down.slices(await folder.read(key, slice));
    }
  }

  return altered(folder, {
    create: (key, data) => folder.create(key, up.slices(data)),
    read: async (key, range) =>
      readBody(range?.length ? slicesOf(key, range) : down.slices(await folder.read(key, range))),
  });
}
