import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { Link } from '../../ui/link.js';
import { Notice } from '../../ui/states.js';

/** What only a person can put right, and no alert repeats. */
export function RecoveryNotices(): ReactNode {
  const { data } = api.useQuery('get', '/api/recovery', undefined, { refetchInterval: PACE.slow });
  const details = (label: string): ReactNode => (
    <Link className="button" to="/settings?tab=recovery">
      {label}
    </Link>
  );
  return (
    <>
      {data?.master_key_saved_at === null && (
        <Notice tone="warning" action={details('Save the key')}>
          <strong>The master key is not known to be saved.</strong> If it is lost with this machine, no backup
          can be read.
        </Notice>
      )}
      {data?.deletion_hold && (
        <Notice tone="warning" action={details('See the hold')}>
          <strong>All deletion is on hold,</strong> so storage only grows.
        </Notice>
      )}
    </>
  );
}
