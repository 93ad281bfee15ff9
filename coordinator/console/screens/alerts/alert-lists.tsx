import type { ReactNode } from 'react';
import { KIND_TITLES } from '../../../../shared/alert-titles.js';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { useTenant } from '../../layout/address.js';
import { Badge } from '../../ui/badge.js';
import { formatCount } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded, Notice } from '../../ui/states.js';
import { CursorPager, usePaging } from '../../ui/table.js';
import { Age, Time } from '../../ui/time.js';
import { AcknowledgeButton } from '../devices/acknowledgement.js';
import { KindBadge, SubjectLink, type Alert } from './kinds.js';
import './alerts.css';

const ENDS = { recovered: 'Recovered', retired: 'Retired', replaced: 'Replaced' };

export function OpenAlerts(): ReactNode {
  return (
    <>
      {useMay('tenant:manage') && <Unheard />}
      <AlertList
        state="open"
        describe={(total) => `${formatCount(total, 'open alert')}, worst first.`}
        empty={<Empty title="No open alerts">A change shows here at the scheduler’s next tick.</Empty>}
      />
    </>
  );
}

export function ResolvedAlerts(): ReactNode {
  return (
    <AlertList
      state="resolved"
      describe={(total) => `${formatCount(total, 'alert')} ended in the last 90 days, newest first.`}
      empty={<Empty title="No alert has ended in the last 90 days" />}
    />
  );
}

/** The platform's channels also hear of a customer, so only the whole list can show that there is none. */
function Unheard(): ReactNode {
  const { data } = api.useQuery('get', '/api/channels', { params: { query: { limit: 1 } } });
  if (data?.items.length !== 0) return null;
  const add = (
    <Link className="button" to="/alerts?tab=channels">
      Add a channel
    </Link>
  );
  return <Notice action={add}>You have no channel yet, so alerts reach you only here.</Notice>;
}

interface ListProps {
  state: 'open' | 'resolved';
  describe: (total: number) => string;
  empty: ReactNode;
}

function AlertList({ state, describe, empty }: ListProps): ReactNode {
  const tenant = useTenant();
  const paging = usePaging({ tenant, state });
  const alerts = api.useQuery('get', '/api/alerts', { params: { query: paging.query } });
  return (
    <Card>
      <Loaded query={alerts}>
        {({ items, total }) =>
          total === 0 ? (
            empty
          ) : (
            <>
              <p className="muted">{describe(total)}</p>
              <ul className="entries">
                {items.map((alert) => (
                  <Entry key={alert.id} of={alert} named={!tenant} />
                ))}
              </ul>
            </>
          )
        }
      </Loaded>
      <CursorPager paging={paging} next={alerts.data?.next} />
    </Card>
  );
}

function Entry({ of, named }: { of: Alert; named: boolean }): ReactNode {
  const { kind, device_id: id, resolution, acknowledged_until: until } = of;
  const isState = kind === 'failing' || kind === 'stale' || kind === 'never_backed_up';
  return (
    <li className="alert-entry">
      {resolution ? (
        <Badge tone={resolution === 'recovered' ? 'good' : 'neutral'}>{ENDS[resolution]}</Badge>
      ) : (
        <KindBadge of={of} />
      )}
      <div>
        <SubjectLink of={of} />
        {named && id && <small>{of.tenant_name}</small>}
        <p>
          {resolution && `Was: ${KIND_TITLES[kind].toLowerCase()}. `}
          {of.message}
        </p>
        {until && !resolution && (
          <p>
            <strong>Acknowledged</strong> until <Time of={until} />
          </p>
        )}
      </div>
      <div className="row">
        <small>
          <Age of={of.resolved_at ?? of.since ?? of.opened_at} />
        </small>
        {id && isState && !resolution && (
          <AcknowledgeButton device={{ id, state: kind, acknowledgement: until ? { until } : null }} />
        )}
      </div>
    </li>
  );
}
