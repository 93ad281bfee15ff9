import Bowser from 'bowser';
import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import type { Item } from '../../api/types.js';
import { Badge } from '../../ui/badge.js';
import { Button } from '../../ui/button.js';
import { Card } from '../../ui/page.js';
import { Loaded } from '../../ui/states.js';
import { Table, type Column } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import { toast, toastFailure } from '../../ui/toast.js';

type Session = Item<'/api/sessions'>;

const METHODS: Record<Session['method'], string> = {
  password: 'Password',
  link: 'Link',
  sso: 'Single sign-on',
};

const COLUMNS: Column<Session>[] = [
  { header: 'Browser', cell: (session) => <span title={session.user_agent}>{browserOf(session)}</span> },
  { header: 'Address', cell: ({ address }) => <span className="mono">{address}</span>, minor: true },
  { header: 'Signed in', cell: ({ created_at }) => <Age of={created_at} />, minor: true },
  { header: 'With', cell: ({ method }) => METHODS[method], minor: true },
  { header: 'Last used', cell: ({ seen_at }) => <Age of={seen_at} /> },
  {
    header: 'Actions',
    hideHeader: true,
    align: 'end',
    cell: (session) => (session.current ? <Badge tone="good">This one</Badge> : <End session={session} />),
  },
];

export function Sessions(): ReactNode {
  const sessions = api.useQuery('get', '/api/sessions');
  return (
    <Card title="Sessions" description="Where you are signed in. End any that you do not recognise.">
      <Loaded query={sessions}>
        {({ items }) => <Table label="Sessions" columns={COLUMNS} rows={items} />}
      </Loaded>
    </Card>
  );
}

function End({ session }: { session: Session }): ReactNode {
  const end = api.useMutation('delete', '/api/sessions/{id}', {
    onSuccess: () => toast('That session has ended.'),
    onError: toastFailure,
  });
  return (
    <Button
      aria-label={`End the session in ${browserOf(session)} at ${session.address}`}
      isPending={end.isPending}
      onPress={() => end.mutate({ params: { path: { id: session.id } } })}
    >
      End
    </Button>
  );
}

function browserOf({ user_agent }: Session): string {
  const { browser, os } = Bowser.parse(user_agent || ' ');
  return [browser.name || 'Unknown browser', os.name].filter(Boolean).join(' on ');
}
