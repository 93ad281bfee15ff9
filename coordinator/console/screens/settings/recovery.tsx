import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMay } from '../../api/me.js';
import type { Answer } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { Button, Copyable } from '../../ui/button.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { Card, Facts } from '../../ui/page.js';
import { Loaded, Notice } from '../../ui/states.js';
import { Age } from '../../ui/time.js';
import { toast, toastFailure } from '../../ui/toast.js';

type Status = Answer<'/api/recovery'>;

/** Whether the fleet would survive the loss of its coordinator. */
export function Recovery(): ReactNode {
  return (
    <Loaded query={api.useQuery('get', '/api/recovery')}>
      {(status) => (
        <>
          {status.deletion_hold && <DeletionHold hold={status.deletion_hold} />}
          <div className="columns">
            <MasterKey savedAt={status.master_key_saved_at} />
            <DatabaseCopy status={status} />
          </div>
        </>
      )}
    </Loaded>
  );
}

function MasterKey({ savedAt }: { savedAt: string | null }): ReactNode {
  return (
    <Card
      title="Master key"
      actions={
        <Badge tone={savedAt ? 'good' : 'warning'}>{savedAt ? 'Saved' : 'Not known to be saved'}</Badge>
      }
    >
      <p className="muted">
        Every backup is encrypted under it. The storage and this key are enough to get everything back;
        without it, nobody can.
      </p>
      {savedAt ? (
        <Facts of={{ 'A copy was last proven': <Age of={savedAt} /> }} />
      ) : (
        <>
          <p>
            Copy <code>master.key</code> from the coordinator’s state folder to somewhere off that machine,
            such as a password manager. Then prove the copy:
          </p>
          <Copyable text="bkp-coordinator recovery confirm-key" />
        </>
      )}
    </Card>
  );
}

function DatabaseCopy({ status }: { status: Status }): ReactNode {
  const copy = api.useMutation('post', '/api/recovery/copy', {
    onSuccess: () => toast('Copied.'),
    onError: toastFailure,
  });
  const button = (
    <Button isPending={copy.isPending} onPress={() => copy.mutate({})}>
      Copy now
    </Button>
  );
  return (
    <Card title="The coordinator’s database" actions={useMay('retention:manage') && button}>
      <p className="muted">It is copied into the storage each day, and soon after a change that matters.</p>
      {status.copy_problem && <Notice tone="bad">It could not be copied. {status.copy_problem}</Notice>}
      <Facts
        of={{
          'Newest copy': <Age of={status.copied_at} absent="None yet" />,
          'Changes since': status.changes_waiting ? 'Waiting to be copied' : 'None that matter',
        }}
      />
    </Card>
  );
}

function DeletionHold({ hold }: { hold: NonNullable<Status['deletion_hold']> }): ReactNode {
  const release = (
    <ConfirmButton
      label="Release"
      title="Release the hold?"
      confirmLabel="Release it"
      onConfirm={() => client.POST('/api/recovery/release')}
    >
      Check retention and pins first. From then on, what they do not keep is deleted.
    </ConfirmButton>
  );
  return (
    <Notice tone="warning" action={useMay('retention:manage') && release}>
      All deletion was put on hold <Age of={hold.since} />. {hold.reason}
    </Notice>
  );
}
