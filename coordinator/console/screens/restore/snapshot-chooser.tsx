import type { ReactNode } from 'react';
import type { Snapshot } from '../../api/types.js';
import { Button } from '../../ui/button.js';
import { DialogButton } from '../../ui/dialog.js';
import { shortId } from './snapshot-link.js';
import { SnapshotTable } from './snapshot-table.js';

interface SnapshotChooserProps {
  id: string;
  label: string;
  onChoose: (snapshot: Snapshot) => void;
}

export function SnapshotChooser({ id, label, onChoose }: SnapshotChooserProps): ReactNode {
  return (
    <DialogButton label={label} title="Choose a snapshot" wide>
      {(close) => (
        <SnapshotTable
          id={id}
          action={(snapshot) => (
            <Button
              aria-label={`Choose ${shortId(snapshot.id)}`}
              onPress={() => {
                close();
                onChoose(snapshot);
              }}
            >
              Choose
            </Button>
          )}
        />
      )}
    </DialogButton>
  );
}
