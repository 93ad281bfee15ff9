import { Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { useParams } from 'react-router';
import { client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Device } from '../../api/types.js';
import { ActionButton } from '../../ui/action.js';
import { StateBadge } from '../../ui/badge.js';
import { Link } from '../../ui/link.js';
import { Page } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { Tabs } from '../../ui/tabs.js';
import { ScheduleTab } from '../schedules/device-schedule.js';
import { ManageTab } from './manage.js';
import { Notices } from './notices.js';
import { OpenJobs } from './open-jobs.js';
import { Overview } from './overview.js';
import { RetentionTab } from './retention.js';
import { RetiredDevice } from './retired.js';
import { SnapshotsTab } from './snapshots.js';
import { SourcesTab } from './sources.js';
import { isRetired, useDevice } from './use-device.js';
import './devices.css';

const PARENT = { to: '/devices', label: 'Devices' };

export default function DeviceScreen(): ReactNode {
  const { id = '' } = useParams();
  const query = useDevice(id);
  const content = (
    <Loaded query={query}>
      {(device) =>
        isRetired(device) ? (
          <RetiredDevice key={id} device={device} />
        ) : (
          <DevicePage key={id} device={device} />
        )
      }
    </Loaded>
  );
  return query.data ? (
    <div className="stack">{content}</div>
  ) : (
    <Page title="Device" parent={PARENT}>
      {content}
    </Page>
  );
}

function DevicePage({ device }: { device: Device }): ReactNode {
  const { id, tenant, tenant_name, profile } = device;
  const mayManage = useMay('device:manage');
  const canRun = device.sources.length > 0 && device.backups_held_at === null;
  const actions = (
    <>
      {useMay('files:read') && (
        <Link className="button" to={`/restore/${id}`}>
          Restore
        </Link>
      )}
      {useMay('job:run') && canRun && (
        <ActionButton
          variant="primary"
          action={() => client.POST('/api/devices/{id}/run', { params: { path: { id } } })}
        >
          <Play /> Run now
        </ActionButton>
      )}
    </>
  );
  const owner = (
    <>
      <Link to={`/customers/${tenant}`}>{tenant_name}</Link>
      {profile && ` · Profile: ${profile}`}
    </>
  );
  return (
    <Page
      title={device.name}
      parent={PARENT}
      badge={<StateBadge state={device.state} />}
      description={owner}
      actions={actions}
    >
      <Notices device={device} />
      <OpenJobs device={device} />
      <Tabs
        label="This device"
        tabs={[
          { id: 'overview', label: 'Overview', content: <Overview device={device} /> },
          { id: 'snapshots', label: 'Snapshots', content: <SnapshotsTab device={device} /> },
          { id: 'sources', label: 'Sources', content: <SourcesTab device={device} /> },
          { id: 'schedule', label: 'Schedule', content: <ScheduleTab device={device} /> },
          { id: 'retention', label: 'Retention', content: <RetentionTab device={device} /> },
          mayManage && { id: 'manage', label: 'Manage', content: <ManageTab device={device} /> },
        ]}
      />
    </Page>
  );
}
