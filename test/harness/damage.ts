import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { VerificationView } from '../../coordinator/api/routes/verification.js';
import type { ApiPage, CoordinatorApi } from './coordinator-api.js';
import { until } from './processes.js';

/** The files below a folder of a repository, largest first. */
export function filesIn(repository: string, folder: string) {
  return readdirSync(join(repository, folder), { recursive: true, encoding: 'utf8' })
    .map((name) => join(repository, folder, name))
    .filter((path) => statSync(path).isFile())
    .sort((a, b) => statSync(b).size - statSync(a).size);
}

export function rewrite(path: string, change: (bytes: Buffer) => Buffer) {
  chmodSync(path, 0o600);
  writeFileSync(path, change(readFileSync(path)));
}

/** Flipping it again undoes it. A negative position counts from the end. */
export function flipBit(path: string, position = 20) {
  rewrite(path, (bytes) => {
    bytes[position < 0 ? bytes.length + position : position]! ^= 1;
    return bytes;
  });
}

type Listed = { id: string; restorable: boolean; damage: { files: number; paths: string[] | null } | null };

/** One device's verification, through the API. */
export function verificationOf(api: CoordinatorApi, device: string) {
  const route = `/api/devices/${device}`;
  const status = () => api.get<VerificationView>(`${route}/verification`);
  const once = (condition: (found: VerificationView) => unknown) =>
    until(async () => {
      const found = await status();
      return condition(found) ? found : undefined;
    });
  return {
    status,
    once,
    device: () => api.get<Pick<VerificationView, 'damage' | 'proven_restorable_at'>>(route),
    snapshots: async () => (await api.get<ApiPage<Listed>>(`${route}/snapshots`)).items,
    async verify() {
      await api.post(`${route}/verify`);
      return once(({ asked }) => !asked);
    },
  };
}
