import { keepPreviousData } from '@tanstack/react-query';
import { UserPlus } from 'lucide-react';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { Badge } from '../../ui/badge.js';
import { DialogButton } from '../../ui/dialog.js';
import { SearchField, useSettled } from '../../ui/fields.js';
import { Card } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import { Invite } from './invite.js';
import { ManagePerson } from './manage-person.js';
import { Reach, ROLES } from './roles.js';

type Person = Item<'/api/people'>;

export function People(): ReactNode {
  const me = useMe();
  const [search, setSearch] = useSearchParam('search');
  const paging = usePaging({ tenant: useTenant(), search: useSettled(search) });
  const request = { params: { query: paging.query } };
  const people = api.useQuery('get', '/api/people', request, { placeholderData: keepPreviousData });
  const label = (
    <>
      <UserPlus /> Invite
    </>
  );
  return (
    <>
      <div className="toolbar">
        <SearchField label="Search people" value={search} onChange={setSearch} />
        <DialogButton label={label} variant="primary" title="Invite a person">
          {(close) => <Invite close={close} />}
        </DialogButton>
      </div>
      <Card>
        <PagedTable
          label="People"
          query={people}
          paging={paging}
          empty={
            <Empty title={search ? 'Nobody matches' : 'Nobody yet'}>
              Invite someone to give them a link that signs them in.
            </Empty>
          }
          columns={[
            { header: 'Person', cell: (person) => <Who person={person} isMe={person.id === me.id} /> },
            { header: 'Role', cell: ({ role }) => ROLES[role].label },
            !me.tenant && {
              header: 'Customer',
              cell: ({ tenant }) => <Reach tenant={tenant} />,
              minor: true,
            },
            { header: 'Signs in with', cell: (person) => <WaysIn person={person} />, minor: true },
            {
              header: 'Last signed in',
              cell: (person) => <Age of={person.signed_in_at} absent="Never" />,
              minor: true,
            },
            {
              header: 'Actions',
              hideHeader: true,
              align: 'end',
              cell: (person) => (
                <DialogButton label="Manage" aria-label={`Manage ${person.name}`} title={person.email}>
                  {(close) => <ManagePerson person={person} close={close} />}
                </DialogButton>
              ),
            },
          ]}
        />
      </Card>
    </>
  );
}

function Who({ person: { name, email, disabled }, isMe }: { person: Person; isMe: boolean }): ReactNode {
  return (
    <>
      <div>
        {name} {isMe && <Badge>You</Badge>} {disabled && <Badge tone="warning">Disabled</Badge>}
      </div>
      {email !== name && <small>{email}</small>}
    </>
  );
}

function WaysIn({ person: { has_password, has_sso, link_expires_at } }: { person: Person }): ReactNode {
  const ways = [has_password && 'Password', has_sso && 'Single sign-on'].filter(Boolean).join(', ');
  if (!ways && !link_expires_at) return <span className="muted">Nothing yet</span>;
  return (
    <>
      {ways} {link_expires_at && <Badge tone="busy">Unused link</Badge>}
    </>
  );
}
