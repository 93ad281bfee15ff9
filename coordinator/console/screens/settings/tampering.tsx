import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { client } from '../../api/client.js';
import type { Answer } from '../../api/types.js';
import { Button } from '../../ui/button.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { formatCount, formatNumber } from '../../ui/format.js';
import { Card, Facts } from '../../ui/page.js';
import { Failure, Notice } from '../../ui/states.js';
import { Table } from '../../ui/table.js';

type Findings = Answer<'/api/storage/tampering'>;

/** It walks the whole bucket, so it looks only when asked. */
export function Tampering(): ReactNode {
  const [findings, setFindings] = useState<Findings>();
  const check = useMutation({
    mutationFn: async () => setFindings((await client.GET('/api/storage/tampering')).data),
  });
  const undo = async (): Promise<void> =>
    setFindings((await client.POST('/api/storage/tampering/undo')).data?.remaining);
  const button = (
    <Button isPending={check.isPending} onPress={() => check.mutate()}>
      Check the bucket
    </Button>
  );
  return (
    <Card title="Tampering" actions={button}>
      <p className="muted">
        Someone with the bucket’s key can hide an object or put a new version over it. bkp still reads the
        original, but other S3 clients do not.
      </p>
      <Failure error={check.error} />
      {findings && <Report findings={findings} undo={undo} />}
    </Card>
  );
}

function Report({ findings, undo }: { findings: Findings; undo: () => Promise<void> }): ReactNode {
  const { objects_checked, hidden, overwritten, shadowed, examples } = findings;
  const checked = formatCount(objects_checked, 'object');
  if (hidden + overwritten + shadowed === 0)
    return <Notice tone="good">None of {checked} was tampered with.</Notice>;
  const button = (
    <ConfirmButton label="Undo" title="Undo the tampering?" confirmLabel="Undo it" onConfirm={undo}>
      This deletes the markers and later versions that lie over the originals. Change the bucket’s key first.
    </ConfirmButton>
  );
  return (
    <>
      <Notice tone={hidden + overwritten > 0 ? 'bad' : 'warning'} action={button}>
        {formatNumber(hidden + overwritten + shadowed)} of {checked} had something put over them.
      </Notice>
      <Facts
        of={{
          Hidden: formatNumber(hidden),
          Overwritten: formatNumber(overwritten),
          'Shadowed, yet read right': formatNumber(shadowed),
        }}
      />
      <Table
        label="Examples"
        rows={examples}
        columns={[
          { header: 'Object', cell: ({ key }) => <code>{key}</code> },
          { header: 'State', cell: ({ state }) => state },
        ]}
      />
    </>
  );
}
