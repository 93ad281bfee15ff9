import { once } from 'node:events';
import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { hasCode } from '../../../shared/coded-error.js';
import type { Teardown } from '../../teardown.js';

/** A socket's whole path must fit in about 100 bytes; this leaves room for its name. */
const MAX_FOLDER_BYTES = 80;

/** A path to `folder` that is short enough for the sockets in it: itself, or a private link to it. */
export async function shortPathTo(folder: string, teardown: Teardown): Promise<string> {
  if (Buffer.byteLength(folder) <= MAX_FOLDER_BYTES) return folder;
  // Not TMPDIR, which may be just as long.
  const parent = await mkdtemp('/tmp/bkp-');
  teardown.add(() => rm(parent, { recursive: true, force: true }));
  await symlink(folder, join(parent, 'mongo'));
  return join(parent, 'mongo');
}

/**
 * Takes a lock by listening on a socket, or returns false if a live process has it.
 * The kernel stops the listening when its owner dies, so the lock cannot go stale.
 */
export async function lockBySocket(path: string, teardown: Teardown): Promise<boolean> {
  if (await answers(path)) return false;
  await rm(path, { force: true });
  const server = createServer((visitor) => visitor.destroy());
  await once(server.listen(path), 'listening');
  teardown.add(() => new Promise((closed) => server.close(closed)));
  return true;
}

export async function answers(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ECONNREFUSED')) return false;
    throw error;
  } finally {
    socket.destroy();
  }
}
