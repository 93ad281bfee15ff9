import { TestCoordinator } from '../harness/coordinator.js';
import { startMinio, type Minio } from '../harness/minio.js';
import type { Settings } from './measure.js';

/** A real coordinator, without the tests' shorter pauses. */
export async function withCoordinator<T>(
  settings: Settings,
  use: (coordinator: TestCoordinator) => Promise<T>,
) {
  const defaults = { BKP_SCHEDULER_TICK_SECONDS: undefined, BKP_RETRY_SECONDS: undefined };
  const coordinator = await TestCoordinator.start({ ...defaults, ...settings });
  return use(coordinator).finally(() => coordinator.dispose());
}

export async function withMinio<T>(use: (minio: Minio) => Promise<T>) {
  const minio = await startMinio();
  return use(minio).finally(() => minio.stop());
}
