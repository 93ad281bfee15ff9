import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Agent } from '../../api/types.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Figure } from '../../ui/figure.js';
import { formatBytes, NONE } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card, Facts, Page } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { Table } from '../../ui/table.js';
import { Age, Time } from '../../ui/time.js';
import { PolicyCard } from './policy.js';
import { Presence } from './presence.js';

export default function AgentScreen(): ReactNode {
  const { id = '' } = useParams();
  const request = { params: { path: { id } } };
  const query = api.useQuery('get', '/api/agents/{id}', request);
  const agent = query.data;
  const revoke = useMay('device:manage') && agent?.revoked === false && (
    <ConfirmButton
      label="Revoke"
      title={`Revoke the agent of ${agent.device_name}?`}
      confirmLabel="Revoke the agent"
      onConfirm={() => client.POST('/api/agents/{id}/revoke', request)}
    >
      It is cut off at once, and for good. The device keeps its backups, and makes none until an agent is
      enrolled again.
    </ConfirmButton>
  );
  return (
    <Page
      title={agent ? `Agent of ${agent.device_name}` : 'Agent'}
      parent={{ to: '/agents', label: 'Agents' }}
      badge={agent && <Presence {...agent} />}
      actions={revoke}
    >
      <Loaded query={query}>{(loaded) => <Details agent={loaded} />}</Loaded>
    </Page>
  );
}

function Details({ agent }: { agent: Agent }): ReactNode {
  const device = <Link to={`/devices/${agent.device_id}`}>{agent.device_name}</Link>;
  return (
    <>
      {agent.revoked && (
        <Notice tone="warning">This agent can no longer connect. Another is enrolled from {device}.</Notice>
      )}
      <div className="columns">
        <Card title="About">
          <Facts
            of={{
              Device: device,
              Customer: <Link to={`/customers/${agent.tenant}`}>{agent.tenant_name}</Link>,
              Host: agent.hostname || NONE,
              Platform: agent.platform || NONE,
              Version: agent.version ?? NONE,
              'Last heartbeat': <Age of={agent.last_heartbeat_at} absent="Never" />,
              Enrolled: <Time of={agent.enrolled_at} />,
              Certificate: !agent.revoked && (
                <>
                  Valid until <Time of={agent.certificate_expires_at} style="date" />
                  <small>The agent renews it by itself.</small>
                </>
              ),
              Plugins:
                agent.plugins.map(({ name, release }) => `${name} ${release}`).join(', ') ||
                'The built-in ones',
            }}
          />
        </Card>
        <div className="stack">
          <WorkingCopy {...agent} />
          <PolicyCard policy={agent.policy} />
        </div>
      </div>
    </>
  );
}

function WorkingCopy({ working_copy_bytes: total, working_copies }: Agent): ReactNode {
  return (
    <Card>
      <Figure
        label="Working copy"
        value={total === null ? null : formatBytes(total)}
        basis={
          total === null
            ? 'The agent measures its sources when it backs them up.'
            : 'What its sources held at their last run, as one version. It is not what its backups occupy.'
        }
      />
      {working_copies.length > 1 && (
        <Table
          label="Working copy by source"
          rows={working_copies}
          columns={[
            { header: 'Source', cell: ({ source }) => source },
            { header: 'Size', align: 'end', cell: ({ bytes }) => formatBytes(bytes) },
          ]}
        />
      )}
    </Card>
  );
}
