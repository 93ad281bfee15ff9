import type { ReactNode } from 'react';
import type { Device } from '../../api/types.js';
import { Figure } from '../../ui/figure.js';
import { asSentence } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Age, Time } from '../../ui/time.js';
import { formatTolerance } from '../schedules/hours.js';
import { ProofCard } from './proof.js';
import { RunsCard } from './runs.js';

export function Overview({ device }: { device: Device }): ReactNode {
  const { last_success_at, next_due_at, stale_at, agent_id, online } = device;
  return (
    <>
      <Card>
        <div className="figures">
          <Figure
            label="Last success"
            value={last_success_at && <Age of={last_success_at} />}
            absent="Never"
            basis={<Time of={last_success_at} absent="No backup has completed." />}
          />
          <Figure
            label="Next run"
            value={next_due_at ? <Age of={next_due_at} /> : 'On demand'}
            basis={next_due_at ? asSentence(device.schedule_description) : 'It has no schedule.'}
          />
          <Figure
            label="Stale"
            value={stale_at && <Age of={stale_at} />}
            absent="After a first success"
            basis={`Tolerance: ${formatTolerance(device)}.`}
          />
          <Figure
            label="Agent"
            value={agent_id && (online ? 'Online' : 'Offline')}
            absent="Not enrolled"
            basis={
              agent_id ? (
                <Link to={`/agents/${agent_id}`}>Its version, heartbeat and policy</Link>
              ) : (
                'Nothing runs without one.'
              )
            }
          />
        </div>
      </Card>
      <RunsCard id={device.id} />
      <ProofCard id={device.id} hasBackups={last_success_at !== null || device.last_job_id !== null} />
    </>
  );
}
