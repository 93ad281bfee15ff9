import { keepPreviousData } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Answer, Device, Item } from '../../api/types.js';
import { StateBadge } from '../../ui/badge.js';
import { Button } from '../../ui/button.js';
import { asSentence, formatCount } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty, Loaded } from '../../ui/states.js';
import { KindBadge, SubjectLink } from '../alerts/kinds.js';

type Concern = Item<'/api/attention'>;

const SHOWN = 8;
const MOST_SHOWN = 1000;

interface AttentionProps {
  tenant: string | undefined;
  counts: Answer<'/api/devices/counts'> | undefined;
}

/** The worst devices among all else that is wrong, by severity. */
export function Attention({ tenant, counts }: AttentionProps): ReactNode {
  const [limit, setLimit] = useState(SHOWN);
  const keep = { placeholderData: keepPreviousData };
  const concerns = api.useQuery('get', '/api/attention', { params: { query: { tenant, limit } } }, keep);
  const query = { tenant, sort: 'state', acknowledged: 'false', limit: SHOWN } as const;
  const devices = api.useQuery('get', '/api/devices', { params: { query } });

  function list({ items, total }: Answer<'/api/attention'>, worst: Device[]): ReactNode {
    const entries = (['high', 'medium'] as const).flatMap((level) => [
      ...items
        .filter(({ severity }) => severity === level)
        .map((one) => <ConcernEntry key={one.key} of={one} named={!tenant} />),
      ...worst
        .filter(({ severity }) => severity === level)
        .map((one) => <DeviceEntry key={one.id} of={one} named={!tenant} />),
    ]);
    const troubled = counts ? counts.total - counts.compliant - counts.acknowledged : 0;
    if (entries.length === 0) return <Empty title="Nothing needs attention" />;
    return (
      <>
        <ul className="entries">{entries}</ul>
        {(troubled > SHOWN || total > limit) && (
          <div className="row">
            {troubled > SHOWN && (
              <Link className="button" to="/devices?sort=state">
                {formatCount(troubled - SHOWN, 'more device')}
              </Link>
            )}
            {total > limit && (
              <Button
                isDisabled={limit === MOST_SHOWN}
                onPress={() => setLimit(Math.min(limit * 5, MOST_SHOWN))}
              >
                {formatCount(total - limit, 'more problem')}
              </Button>
            )}
          </div>
        )}
      </>
    );
  }

  const acknowledged = counts?.acknowledged
    ? ` Leaves out ${formatCount(counts.acknowledged, 'acknowledged device')}.`
    : '';
  return (
    <Card title="Needs attention" description={`Worst first.${acknowledged}`}>
      <Loaded query={devices}>
        {({ items }) => <Loaded query={concerns}>{(answer) => list(answer, items)}</Loaded>}
      </Loaded>
    </Card>
  );
}

function ConcernEntry({ of, named }: { of: Concern; named: boolean }): ReactNode {
  return (
    <li className="concern">
      <span>
        <SubjectLink of={of} /> {named && of.device_id && <small>{of.tenant_name}</small>}
      </span>
      <KindBadge of={of} />
      <p>{of.message}</p>
    </li>
  );
}

function DeviceEntry({ of, named }: { of: Device; named: boolean }): ReactNode {
  return (
    <li className="concern">
      <span>
        <Link to={`/devices/${of.id}`}>{of.name}</Link> {named && <small>{of.tenant_name}</small>}
      </span>
      <StateBadge state={of.state} />
      <p>{asSentence(of.explanation)}</p>
    </li>
  );
}
