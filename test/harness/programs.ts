import { join, resolve } from 'node:path';

export const PROJECT = resolve(import.meta.dirname, '../..');
export const BKP = join(PROJECT, 'dist/agent/main.js');
export const BKP_COORDINATOR = join(PROJECT, 'dist/coordinator/main.js');

/** A real program that `npm run tools` installed. */
export function tool(
  name:
    | 'mongod'
    | 'minio'
    | 'weed'
    | 'restic'
    | 'getfattr'
    | 'setfattr'
    | 'time'
    | 'docker-compose'
    | 'chromium'
    | 'faketime'
    | 'ip'
    | 'pigz'
    | 'strace'
    | 'tinyproxy',
) {
  return join(PROJECT, '.tools/bin', name);
}
