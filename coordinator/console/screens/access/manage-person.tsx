import { useState, type ReactNode } from 'react';
import { api, client } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { Button } from '../../ui/button.js';
import { ConfirmButton } from '../../ui/dialog.js';
import { TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { Link } from '../../ui/link.js';
import { Failure, Notice } from '../../ui/states.js';
import { RoleField } from './roles.js';
import { NewLink } from './shown-once.js';
import './manage-person.css';

const SHUT_OUT =
  'They are signed out at once. API tokens that they made are revoked, so whatever uses those stops working.';

export function ManagePerson({
  person,
  close,
}: {
  person: Item<'/api/people'>;
  close: () => void;
}): ReactNode {
  const isMe = useMe().id === person.id;
  const [name, setName] = useState(person.name);
  const [role, setRole] = useState(person.role);
  const params = { path: { id: person.id } };
  const save = api.useMutation('patch', '/api/people/{id}', { onSuccess: close });
  const link = api.useMutation('post', '/api/people/{id}/link');
  if (link.data) return <NewLink made={link.data} name={person.name} close={close} />;
  return (
    <>
      <Form mutation={save} onSubmit={() => save.mutate({ params, body: { name, role } })} onCancel={close}>
        <TextField label="Name" required value={name} onChange={setName} />
        <RoleField value={role} onChange={setRole} disabled={isMe} />
        {role !== person.role && (
          <Notice tone="warning">This signs them out, and revokes any API tokens that they made.</Notice>
        )}
      </Form>
      <div className="row person-actions">
        {person.disabled ? (
          <Button onPress={() => save.mutate({ params, body: { disabled: false } })}>Enable</Button>
        ) : (
          <Button isPending={link.isPending} onPress={() => link.mutate({ params })}>
            New sign-in link
          </Button>
        )}
        {!isMe && !person.disabled && (
          <ConfirmButton
            label="Disable"
            title={`Disable ${person.name}?`}
            confirmLabel="Disable"
            onConfirm={() =>
              client.PATCH('/api/people/{id}', { params, body: { disabled: true } }).then(close)
            }
          >
            {SHUT_OUT} You can enable them again.
          </ConfirmButton>
        )}
        {!isMe && (
          <ConfirmButton
            label="Remove"
            title={`Remove ${person.name}?`}
            confirmLabel="Remove"
            onConfirm={() => client.DELETE('/api/people/{id}', { params }).then(close)}
          >
            {SHUT_OUT}
          </ConfirmButton>
        )}
        <Link to={`/audit?actor=${person.id}`}>What they did</Link>
      </div>
      <Failure error={link.error} />
    </>
  );
}
