import type { RunnerHost } from '../../plugins/runner/host.js';
import { loadPriorities } from '../../shared/filesystem/system.js';

/**
 * Lowers this job's priority, and gives a host that lifts it for `resume`. The source is waiting for
 * that step, and a service that it starts would keep the low priority for good.
 */
export async function atLowPriority(host: RunnerHost): Promise<RunnerHost> {
  const { currentPriority, lowered, setGroupPriority } = await loadPriorities();
  const usual = currentPriority();
  setGroupPriority(lowered(usual));
  return {
    ...host,
    onStep(source, step, limit) {
      setGroupPriority(step === 'resume' ? usual : lowered(usual));
      host.onStep?.(source, step, limit);
    },
  };
}
