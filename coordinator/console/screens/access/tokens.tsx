import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { useTenant } from '../../layout/address.js';
import { Badge } from '../../ui/badge.js';
import { ConfirmButton, DialogButton } from '../../ui/dialog.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { NewToken } from './new-token.js';
import { Reach, ROLES } from './roles.js';

type Token = Item<'/api/tokens'>;

export function Tokens(): ReactNode {
  const me = useMe();
  const paging = usePaging({ tenant: useTenant() });
  const tokens = api.useQuery('get', '/api/tokens', { params: { query: paging.query } });
  const label = (
    <>
      <Plus /> New token
    </>
  );
  return (
    <Card
      description="For scripts and monitoring. A token is revoked with whoever made it."
      actions={
        <DialogButton label={label} variant="primary" title="New API token">
          {(close) => <NewToken close={close} />}
        </DialogButton>
      }
    >
      <PagedTable
        label="API tokens"
        query={tokens}
        paging={paging}
        empty={<Empty title="No API tokens" />}
        columns={[
          { header: 'Name', cell: ({ id, name }) => <Link to={`/audit?actor=${id}`}>{name}</Link> },
          { header: 'Role', cell: ({ role }) => ROLES[role].label },
          !me.tenant && { header: 'Customer', cell: ({ tenant }) => <Reach tenant={tenant} />, minor: true },
          { header: 'Made', cell: ({ created_at }) => <Time of={created_at} style="date" />, minor: true },
          {
            header: 'Ends',
            cell: (token) => <Time of={token.revoked_at ?? token.expires_at} style="date" absent="Never" />,
            minor: true,
          },
          { header: 'Actions', hideHeader: true, align: 'end', cell: (token) => <Revoke token={token} /> },
        ]}
      />
    </Card>
  );
}

function Revoke({ token: { id, name, state } }: { token: Token }): ReactNode {
  if (state !== 'active') return <Badge>{state === 'expired' ? 'Expired' : 'Revoked'}</Badge>;
  return (
    <ConfirmButton
      label="Revoke"
      aria-label={`Revoke ${name}`}
      title={`Revoke ${name}?`}
      confirmLabel="Revoke"
      onConfirm={() => client.DELETE('/api/tokens/{id}', { params: { path: { id } } })}
    >
      It stops working at once, and so does every token that was made with it.
    </ConfirmButton>
  );
}
