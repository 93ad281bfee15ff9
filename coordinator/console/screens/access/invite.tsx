import { useState, type ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useTenant } from '../../layout/address.js';
import { TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { ReachField, RoleField, type Role } from './roles.js';
import { NewLink } from './shown-once.js';

export function Invite({ close }: { close: () => void }): ReactNode {
  const [email, setEmail] = useState('');
  const [name, setName] = useState('');
  const [role, setRole] = useState<Role>('viewer');
  const [tenant, setTenant] = useState(useTenant() ?? null);
  const invite = api.useMutation('post', '/api/people');
  if (invite.data) return <NewLink made={invite.data} name={invite.data.name} close={close} />;
  return (
    <Form
      mutation={invite}
      onSubmit={() => invite.mutate({ body: { email, name: name.trim() || undefined, role, tenant } })}
      submitLabel="Make their link"
      onCancel={close}
    >
      <TextField
        label="Email"
        type="email"
        autoComplete="off"
        autoFocus
        required
        value={email}
        onChange={setEmail}
      />
      <TextField label="Name" autoComplete="off" placeholder="Optional" value={name} onChange={setName} />
      <RoleField value={role} onChange={setRole} />
      <ReachField value={tenant} onChange={setTenant} />
    </Form>
  );
}
