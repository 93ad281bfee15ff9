import type { MessagePort } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { withPrefix } from '../../shared/storage/prefixed.js';
import type { Storage } from '../../shared/storage/storage.js';
import { openGuardedStorage } from '../storage/open.js';
import { serving } from '../threads/outcome.js';
import type { Books } from './books.js';
import { maintain, type Round } from './maintain.js';

export interface MaintenanceTask {
  storageUrl: string;
  prefix: string;
  password: string;
  enforcesLocks: boolean;
  obstacle?: string;
  /** Carries the calls to `Books`, which the main thread answers. */
  port: MessagePort;
}

let storage: Storage | undefined;

export default serving(runMaintenance);

async function runMaintenance({ storageUrl, prefix, port, ...subject }: MaintenanceTask): Promise<Round> {
  storage ??= (await openGuardedStorage(storageUrl)).storage;
  const books = createBirpc<Books>(
    {},
    { post: (data) => port.postMessage(data), on: (listener) => port.on('message', listener), timeout: -1 },
  );
  return maintain({ ...subject, storage: withPrefix(storage, prefix) }, books);
}
