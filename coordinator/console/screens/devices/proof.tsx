import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import { PACE } from '../../api/pace.js';
import type { Answer } from '../../api/types.js';
import { ActionButton } from '../../ui/action.js';
import { Badge } from '../../ui/badge.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes, formatCount } from '../../ui/format.js';
import { Card } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { Age } from '../../ui/time.js';

type Verification = Answer<'/api/devices/{id}/verification'>;

export function ProofCard({ id, hasBackups }: { id: string; hasBackups: boolean }): ReactNode {
  const request = { params: { path: { id } } };
  const query = api.useQuery('get', '/api/devices/{id}/verification', request, {
    refetchInterval: ({ state }) => (state.data?.asked ? PACE.busy : PACE.usual),
  });
  const verify = useMay('job:run') && hasBackups && (
    <ActionButton action={() => client.POST('/api/devices/{id}/verify', request)}>Verify now</ActionButton>
  );
  return (
    <Card title="Verification" actions={query.data?.asked ? <Badge tone="busy">Verifying</Badge> : verify}>
      <Loaded query={query}>{(verification) => <Proof {...verification} />}</Loaded>
    </Card>
  );
}

function Proof({
  proven_restorable_at,
  read_through_at,
  last_drill,
  reading,
  problem,
  faults,
}: Verification): ReactNode {
  return (
    <>
      <div className="figures">
        <Figure
          label="Proven restorable"
          value={proven_restorable_at && <Age of={proven_restorable_at} />}
          absent="Not yet"
          tone={last_drill?.passed === false ? 'bad' : undefined}
          basis={<Drill drill={last_drill} />}
        />
        <Figure
          label="Read back in full"
          value={read_through_at && <Age of={read_through_at} />}
          absent="Not yet"
          basis={
            reading
              ? `A read of all its data is under way, with ${formatBytes(reading.bytes_left)} to go.`
              : read_through_at
                ? 'All that was stored by then has been read and checked since.'
                : 'No read of all its data has ended.'
          }
        />
      </div>
      {problem && <Notice tone="warning">The last try reached no verdict: {problem}</Notice>}
      {faults.length > 0 && (
        <Table
          label="Damaged objects"
          rows={faults}
          columns={[
            { header: 'Object', cell: ({ key }) => <code className="path">{key}</code> },
            {
              header: 'Fault',
              cell: ({ message, harmless }) => (
                <>
                  {message} {harmless && <small>No snapshot needs it any more.</small>}
                </>
              ),
            },
          ]}
        />
      )}
    </>
  );
}

function Drill({ drill }: { drill: Verification['last_drill'] }): ReactNode {
  if (!drill) return 'No restore drill has run.';
  if (!drill.passed)
    return (
      <>
        The last restore drill failed <Age of={drill.at} />.
      </>
    );
  return `A drill restored ${formatCount(drill.files, 'file')} (${formatBytes(drill.bytes)}) from ${formatCount(drill.sources, 'source')}.`;
}
