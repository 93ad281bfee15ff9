import type { MethodResponse } from 'openapi-fetch';
import { useEffect, useRef, type ReactNode } from 'react';
import { csvRows } from '../../../../shared/csv.js';
import type { client } from '../../api/client.js';
import { Button } from '../../ui/button.js';
import { Figure } from '../../ui/figure.js';
import { formatCount, formatNumber } from '../../ui/format.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { SortedTable } from '../../ui/sorted-table.js';
import { Notice } from '../../ui/states.js';

export type Imported = MethodResponse<typeof client, 'post', '/api/devices/import'>;

export function ImportResult({ result }: { result: Imported }): ReactNode {
  const { created, updated, errors, ignored_columns, enrollments = [] } = result;
  const summary = useRef<HTMLElement>(null);
  useEffect(() => summary.current?.focus(), []);
  return (
    <Card title="Result" actions={<Link to="/devices">Go to devices</Link>}>
      <section className="figures" aria-label="Counts" ref={summary} tabIndex={-1}>
        <Figure label="Added" value={formatNumber(created.length)} basis="Names that were new." />
        <Figure label="Updated" value={formatNumber(updated.length)} basis="Names that were known." />
        <Figure
          label="Errors"
          tone={errors.length > 0 ? 'bad' : undefined}
          value={formatNumber(errors.length)}
          basis={errors.length > 0 ? 'Correct these rows, and import again.' : 'Every row was taken.'}
        />
      </section>
      {ignored_columns.length > 0 && (
        <Notice tone="warning">These columns were ignored: {ignored_columns.join(', ')}</Notice>
      )}
      {enrollments.length > 0 && (
        <Notice
          tone="busy"
          action={
            <Button variant="primary" onPress={() => saveTokens(result)}>
              Download tokens
            </Button>
          }
        >
          {formatCount(enrollments.length, 'enrolment token')}. Tokens are given only this once.
        </Notice>
      )}
      {errors.length > 0 && (
        <SortedTable
          label="Errors"
          rows={errors}
          columns={[
            { header: 'Row', cell: ({ row }) => row, sortBy: ({ row }) => row },
            { header: 'Name', cell: ({ name }) => name, sortBy: ({ name }) => name },
            { header: 'Reason', cell: ({ reason }) => reason, sortBy: ({ reason }) => reason },
          ]}
        />
      )}
    </Card>
  );
}

function saveTokens({ created, updated, enrollments = [] }: Imported): void {
  const customers = new Map([...created, ...updated].map(({ tenant, tenant_name }) => [tenant, tenant_name]));
  const rows = enrollments.map((one) => [
    customers.get(one.tenant) ?? one.tenant,
    one.name,
    one.token,
    one.expires_at,
  ]);
  const file = new Blob([csvRows([['customer', 'name', 'token', 'expires_at'], ...rows])], {
    type: 'text/csv',
  });
  const link = Object.assign(document.createElement('a'), {
    href: URL.createObjectURL(file),
    download: 'tokens.csv',
  });
  link.click();
  URL.revokeObjectURL(link.href);
}
