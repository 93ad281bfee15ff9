import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { PACE } from '../../api/pace.js';
import type { Answer } from '../../api/types.js';
import { Badge, type Tone } from '../../ui/badge.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes, formatCount, formatNumber } from '../../ui/format.js';
import { Card, Facts } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { Age, AsOf } from '../../ui/time.js';
import { Tampering } from './tampering.js';

const PROTECTIONS: Record<
  Answer<'/api/storage'>['protection'],
  { label: string; tone: Tone; meaning: string }
> = {
  object_lock: {
    label: 'Object lock',
    tone: 'good',
    meaning:
      'The bucket was proven to refuse deletion. Nobody with its key, or with root on the coordinator, can delete what is locked.',
  },
  coordinator: {
    label: 'By the coordinator',
    tone: 'warning',
    meaning:
      'Backups are in a folder. A device can only add to it, but root on the coordinator can destroy it.',
  },
  none: {
    label: 'No lock',
    tone: 'bad',
    meaning:
      'The bucket has no object lock. A device can only add to it, but whoever has its key can destroy it.',
  },
};

export function Protection(): ReactNode {
  const storage = api.useQuery('get', '/api/storage', undefined, { refetchInterval: PACE.slow });
  const mayCheck = useMay('retention:manage');
  return (
    <div className="columns">
      <div className="stack">
        <Card title="Protection in force">
          <Loaded query={storage}>
            {({ location, protection, problem }) => {
              const { label, tone, meaning } = PROTECTIONS[protection];
              return (
                <>
                  {problem && <Notice tone="bad">{problem}</Notice>}
                  <Facts
                    of={{ Location: <code>{location}</code>, Protection: <Badge tone={tone}>{label}</Badge> }}
                  />
                  <p className="muted">{meaning}</p>
                </>
              );
            }}
          </Loaded>
        </Card>
        {mayCheck && storage.data?.keeps_versions && <Tampering />}
      </div>
      <Verification />
    </div>
  );
}

function Verification(): ReactNode {
  const overview = api.useQuery('get', '/api/verification', undefined, { refetchInterval: PACE.slow });
  return (
    <Card
      title="Verification"
      description="Backups are read back, and restores are drilled, within a daily budget."
    >
      <Loaded query={overview}>
        {({
          budget_bytes_per_day: budget,
          needed_bytes_per_day: needed,
          keeps_up,
          repositories,
          ...found
        }) => (
          <>
            {keeps_up === false && (
              <Notice tone="warning">The budget does not keep up with the fleet.</Notice>
            )}
            <div className="figures pairs">
              <Figure label="Budget" value={`${formatBytes(budget)} a day`} basis="Set under Defaults." />
              <Figure
                label="Needed"
                value={needed === null ? null : `${formatBytes(needed)} a day`}
                basis={
                  needed === null
                    ? 'No device has been verified yet.'
                    : `For a drill a day and a full read in 30 days, on ${formatCount(repositories, 'device')}.`
                }
              />
            </div>
            <Facts
              of={{
                'Damaged devices': formatNumber(found.damaged),
                'Waiting over a day': formatNumber(found.overdue),
                'Oldest full read': <Age of={found.oldest_read_through_at} absent="None yet" />,
              }}
            />
            <small>
              <AsOf time={found.as_of} />
            </small>
          </>
        )}
      </Loaded>
    </Card>
  );
}
