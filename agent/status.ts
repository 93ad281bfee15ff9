import { X509Certificate } from 'node:crypto';
import { PauseJournal } from '../plugins/runner/journal.js';
import type { WorkingCopy } from '../shared/generated/bkp/v1/link.js';
import type { Policy } from '../shared/policy.js';
import { readPolicy } from './policy.js';
import { readActivity, type Activity } from './state/activity.js';
import { journalFolderOf, restoreFolderOf } from './state/folder.js';
import { readIdentity } from './state/identity.js';
import { isAgentRunning } from './state/lock.js';
import { outboxFile } from './state/outbox.js';
import { workingCopiesFile } from './state/working-copies.js';

export interface Status extends Omit<Activity, 'version' | 'address'> {
  device_id: string;
  device_name: string;
  coordinator: string;
  certificate_expires_at: string;
  running: boolean;
  unsent_results: number;
  paused_sources: string[];
  working_copies: WorkingCopy[];
  restore_folder: string;
  policy: Policy;
}

/** From the agent's folder alone, so it answers with the agent stopped or the link down. */
export function readStatus(folder: string): Status {
  const { device_id, device_name, coordinator, certificate_pem } = readIdentity(folder);
  const running = isAgentRunning(folder);
  const activity = readActivity(folder);
  // A killed agent leaves its last words behind.
  const live = running ? activity : undefined;
  return {
    device_id,
    device_name,
    coordinator: live?.address ?? coordinator,
    certificate_expires_at: new Date(new X509Certificate(certificate_pem).validTo).toISOString(),
    running,
    connected: live?.connected ?? false,
    link_error: activity?.link_error ?? null,
    jobs: live?.jobs ?? [],
    last_job: activity?.last_job ?? null,
    unsent_results: outboxFile(folder).read()?.results.length ?? 0,
    paused_sources: new PauseJournal(journalFolderOf(folder))
      .files()
      .flatMap((file) => file.read()?.source.name ?? []),
    working_copies: workingCopiesFile(folder).read()?.sources ?? [],
    restore_folder: restoreFolderOf(folder),
    policy: readPolicy(folder),
  };
}
