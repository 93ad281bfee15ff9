import type { ReactNode } from 'react';
import type { Item } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { NONE } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Facts } from '../../ui/page.js';
import { useCustomer } from '../../ui/pickers.js';
import { Time } from '../../ui/time.js';

type Props = { entry: Item<'/api/audit'> };

export function Outcome({ entry: { status } }: Props): ReactNode {
  if (status === null) return <Badge tone="busy">Unfinished</Badge>;
  if (status < 400) return <Badge tone="good">Done</Badge>;
  return status < 500 ? <Badge tone="warning">Refused</Badge> : <Badge tone="bad">Failed</Badge>;
}

export function EntryCustomer({ entry: { tenant } }: Props): ReactNode {
  const customer = useCustomer(tenant);
  return tenant ? customer?.name : NONE;
}

export function What({ entry }: Props): ReactNode {
  return (
    <>
      {entry.summary}
      <div className="muted">{entry.target_name}</div>
      <div className="audit-brief">
        <small>
          <Time of={entry.time} /> {entry.error_code && <Outcome entry={entry} />}
        </small>
      </div>
    </>
  );
}

export function EntryDetails({ entry, close }: Props & { close: () => void }): ReactNode {
  const { time, actor, address, action, target, target_name, status, error_code, details } = entry;
  return (
    <>
      <Facts
        of={{
          When: <Time of={time} />,
          Who: actor.role ? `${actor.name} (${actor.role})` : actor.name,
          Address: <span className="mono">{address}</span>,
          Customer: <EntryCustomer entry={entry} />,
          Request: <span className="mono">{action}</span>,
          About: target !== null && (
            <Link to={`/audit?target=${target}`} onClick={close}>
              {target_name ?? target}
            </Link>
          ),
          Outcome: (
            <>
              <Outcome entry={entry} /> {status} {error_code}
            </>
          ),
        }}
      />
      <pre tabIndex={0} role="group" aria-label="What was asked for">
        {JSON.stringify(details, null, 2)}
      </pre>
    </>
  );
}
