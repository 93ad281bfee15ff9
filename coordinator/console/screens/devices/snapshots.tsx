import type { ReactNode } from 'react';
import { client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Device, Snapshot } from '../../api/types.js';
import { ActionButton } from '../../ui/action.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Card } from '../../ui/page.js';
import { shortId } from '../restore/snapshot-link.js';
import { SnapshotTable } from '../restore/snapshot-table.js';

export function SnapshotsTab({ device: { id } }: { device: Device }): ReactNode {
  const mayPin = useMay('device:manage');
  return (
    <Card>
      <SnapshotTable
        id={id}
        action={mayPin ? (snapshot) => <Keeping id={id} snapshot={snapshot} /> : undefined}
      />
    </Card>
  );
}

function Keeping({ id, snapshot }: { id: string; snapshot: Snapshot }): ReactNode {
  const mayDrop = useMay('retention:manage');
  const request = { params: { path: { id, snapshot: snapshot.id } } };
  const name = shortId(snapshot.id);
  if (snapshot.pinned) {
    return (
      mayDrop && (
        <ActionButton
          aria-label={`Unpin ${name}`}
          action={() => client.DELETE('/api/devices/{id}/snapshots/{snapshot}/pin', request)}
        >
          Unpin
        </ActionButton>
      )
    );
  }
  return (
    <div className="row row-actions">
      <ActionButton
        aria-label={`Pin ${name}`}
        action={() => client.PUT('/api/devices/{id}/snapshots/{snapshot}/pin', request)}
      >
        Pin
      </ActionButton>
      {mayDrop && !snapshot.expires_at && (
        <ConfirmButton
          label="Forget"
          aria-label={`Forget ${name}`}
          title={`Forget snapshot ${name}?`}
          confirmLabel="Forget it"
          onConfirm={() => client.POST('/api/devices/{id}/snapshots/{snapshot}/forget', request)}
        >
          It is deleted when its lock ends, whatever the retention. Until then, pinning it undoes this.
        </ConfirmButton>
      )}
    </div>
  );
}
