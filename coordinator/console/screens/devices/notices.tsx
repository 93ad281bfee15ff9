import { useState, type ReactNode } from 'react';
import { client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { DEVICE_STATES } from '../../ui/badge.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Checkbox } from '../../ui/fields.js';
import { asSentence, formatCount } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Notice } from '../../ui/states.js';
import { Age, Time } from '../../ui/time.js';
import { EnrolButton } from '../agents/enrolment.js';
import { RestoreSourcesButton } from '../restore/restore-sources.js';
import { SnapshotLink } from '../restore/snapshot-link.js';
import { AcknowledgeButton, Acknowledgement } from './acknowledgement.js';

/** Why a device is in its state, and whatever else about it needs a person. */
export function Notices({ device }: { device: Device }): ReactNode {
  const { id, state, damage, last_job_id } = device;
  return (
    <div className="stack tight notices">
      <Notice tone={DEVICE_STATES[state].tone} action={<AcknowledgeButton device={device} />}>
        {asSentence(device.explanation)}{' '}
        {state === 'failing' && last_job_id && (
          <Link to={`/devices/${id}?job=${last_job_id}`}>See the run</Link>
        )}
        <Acknowledgement device={device} />
      </Notice>
      {device.anomalies.map((anomaly) => (
        <Anomaly key={anomaly.source} id={id} anomaly={anomaly} />
      ))}
      {damage && (
        <Notice tone="bad">
          Damage was found in its storage <Age of={damage.since} />. It affects{' '}
          <Link to={`/devices/${id}?tab=snapshots`}>{formatCount(damage.snapshots, 'snapshot')}</Link>.
        </Notice>
      )}
      {device.backups_held_at && <Held device={device} />}
      {device.source_warnings.map(({ source, message }) => (
        <Notice key={`${source} ${message}`} tone="warning">
          <strong>{source}</strong>: {message}
        </Notice>
      ))}
      <FirstSteps device={device} />
    </div>
  );
}

function FirstSteps({ device }: { device: Device }): ReactNode {
  const mayManage = useMay('device:manage');
  const choose = (
    <Link className="button" to={`/devices/${device.id}?tab=sources`}>
      Choose sources
    </Link>
  );
  return (
    <>
      {device.sources.length === 0 && (
        <Notice tone="busy" action={mayManage && choose}>
          It has no sources, so there is nothing to back up.
        </Notice>
      )}
      {mayManage && (
        <EnrolButton
          device={device}
          label="Enrol an agent"
          frame={(button) =>
            !device.agent_id && (
              <Notice tone="busy" action={button}>
                No agent is enrolled on it.
              </Notice>
            )
          }
        />
      )}
    </>
  );
}

function Held({ device }: { device: Device }): ReactNode {
  const request = { params: { path: { id: device.id } } };
  const actions = useMay('device:manage') && (
    <div className="row">
      {device.agent_id && <RestoreSourcesButton device={device} />}
      <ConfirmButton
        label="Release"
        title="Let its backups start again?"
        confirmLabel="Release"
        onConfirm={() => client.POST('/api/devices/{id}/release', request)}
      >
        What is on the machine now becomes its newest snapshot. Restore its data first.
      </ConfirmButton>
    </div>
  );
  return (
    <Notice tone="warning" action={actions}>
      Its backups are held since <Time of={device.backups_held_at} />, so that a blank machine cannot become
      its newest snapshot.
    </Notice>
  );
}

function Anomaly({ id, anomaly }: { id: string; anomaly: Device['anomalies'][number] }): ReactNode {
  const { source, explanation, last_good_snapshot, last_good_at } = anomaly;
  const [expected, setExpected] = useState(false);
  const clear = useMay('retention:manage') && (
    <ConfirmButton
      label="Clear the hold"
      title={`Clear the hold on ${source}?`}
      confirmLabel="Clear the hold"
      onConfirm={() =>
        client.POST('/api/devices/{id}/anomalies/clear', {
          params: { path: { id } },
          body: { source, expected },
        })
      }
    >
      <div className="stack">
        <p>Retention applies again, and in time drops the last good snapshot unless it is pinned.</p>
        <Checkbox label="Such runs are normal for this source" value={expected} onChange={setExpected} />
      </div>
    </ConfirmButton>
  );
  return (
    <Notice tone="bad" action={clear}>
      {explanation} The last good snapshot is <SnapshotLink device={id} snapshot={last_good_snapshot} />, of{' '}
      <Time of={last_good_at} />.
    </Notice>
  );
}
