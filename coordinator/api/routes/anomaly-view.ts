import { z } from 'zod';
import type { Hold } from '../../anomaly/holds.js';
import { ANOMALY_KINDS } from '../../anomaly/rule.js';
import { timeField } from '../route.js';

export const anomalyView = z.object({
  source: z.string(),
  kind: z.enum(ANOMALY_KINDS),
  share: z.number().describe("Of the source's files or bytes, from 0 to 1, estimated from a sample"),
  explanation: z.string(),
  snapshot: z.string().describe('Of the run that tripped the hold'),
  since: timeField,
  last_good_snapshot: z.string(),
  last_good_at: timeField,
});

const FATES = { ransomware: 'replaced by data that looks encrypted', wipe: 'removed or emptied' };

export function viewOfHold({
  source,
  kind,
  share,
  snapshot_id,
  time,
  last_good,
}: Hold): z.infer<typeof anomalyView> {
  return {
    source,
    kind,
    share,
    explanation:
      `About ${Math.round(share * 100)}% of the source "${source}" was ${FATES[kind]}. ` +
      'All of its snapshots stay until an admin clears this.',
    snapshot: snapshot_id,
    since: time.toISOString(),
    last_good_snapshot: last_good.id,
    last_good_at: last_good.time.toISOString(),
  };
}
