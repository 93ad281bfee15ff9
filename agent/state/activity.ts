import { join } from 'node:path';
import { z } from 'zod';
import { StateFile } from '../../shared/state-file.js';

const job = { id: z.string(), kind: z.enum(['backup', 'restore']) };

const activitySchema = z.object({
  version: z.literal(1),
  connected: z.boolean(),
  /** Of the coordinator that it was last connected to. */
  address: z.string().optional(),
  link_error: z.string().nullable(),
  jobs: z.array(
    z.object({
      ...job,
      source: z.string(),
      phase: z.string(),
      files_done: z.number(),
      bytes_done: z.number(),
    }),
  ),
  last_job: z.object({ ...job, ended_at: z.string(), errors: z.array(z.string()) }).nullable(),
});

/** What the agent is doing, written for `bkp status` alone. */
export type Activity = z.infer<typeof activitySchema>;

export function activityFile(folder: string): StateFile<Activity> {
  return new StateFile(join(folder, 'activity.json'), activitySchema);
}

/** It changes too often to be synced, so a power cut can leave it torn. */
export function readActivity(folder: string): Activity | undefined {
  try {
    return activityFile(folder).read();
  } catch {
    return undefined;
  }
}
