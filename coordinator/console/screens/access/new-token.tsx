import { useState, type ReactNode } from 'react';
import { DAY } from '../../../../shared/clock.js';
import { api } from '../../api/client.js';
import { useTenant } from '../../layout/address.js';
import { Select, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { ReachField, RoleField, type Role } from './roles.js';
import { ShownOnce } from './shown-once.js';

const LIFETIMES = { 7: '7 days', 30: '30 days', 90: '90 days', 365: 'A year', never: 'Until it is revoked' };

export function NewToken({ close }: { close: () => void }): ReactNode {
  const [name, setName] = useState('');
  const [role, setRole] = useState<Role>('viewer');
  const [tenant, setTenant] = useState(useTenant() ?? null);
  const [days, setDays] = useState('365');
  const make = api.useMutation('post', '/api/tokens');
  function submit(): void {
    const expires_at = days === 'never' ? null : new Date(Date.now() + Number(days) * DAY).toISOString();
    make.mutate({ body: { name, role, tenant, expires_at } });
  }

  if (make.data) {
    return (
      <ShownOnce secret={make.data.token} close={close}>
        Send this token as <code>Authorization: Bearer TOKEN</code>.
      </ShownOnce>
    );
  }
  return (
    <Form mutation={make} onSubmit={submit} submitLabel="Make token" onCancel={close}>
      <TextField
        label="Name"
        description="What will use it."
        autoComplete="off"
        autoFocus
        required
        value={name}
        onChange={setName}
      />
      <RoleField value={role} onChange={setRole} />
      <ReachField value={tenant} onChange={setTenant} />
      <Select<string> label="Lasts" options={LIFETIMES} value={days} onChange={setDays} />
    </Form>
  );
}
