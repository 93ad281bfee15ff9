import { join } from 'node:path';
import { z } from 'zod';
import { StateFile } from '../shared/state-file.js';

const whereabouts = z.object({ version: z.literal(1), url: z.url() });

/** Where the coordinator of a state folder last listened, so that commands beside it need no settings. */
export function whereaboutsFile(stateDir: string): StateFile<z.infer<typeof whereabouts>> {
  return new StateFile(join(stateDir, 'api.json'), whereabouts);
}
