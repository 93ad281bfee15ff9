import { useState, type ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import { useFilteredPath, useTenant } from '../../layout/address.js';
import { TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { CustomerPicker, ProfilePicker } from '../../ui/pickers.js';

export function NewDeviceForm({ close }: { close: () => void }): ReactNode {
  const navigate = useNavigate();
  const filtered = useFilteredPath();
  const isConfined = useMe().tenant !== null;
  const [tenant, setTenant] = useState(useTenant() ?? null);
  const [name, setName] = useState('');
  const [profile, setProfile] = useState<string | null>(null);
  const [wasTried, setTried] = useState(false);
  const add = api.useMutation('post', '/api/devices', {
    onSuccess: ({ id }) => void navigate(filtered(`/devices/${id}`)),
  });
  function submit(): void {
    setTried(true);
    if (tenant) add.mutate({ params: { query: { tenant } }, body: { name, profile } });
  }
  return (
    <Form mutation={add} onSubmit={submit} submitLabel="Add" onCancel={close}>
      <TextField label="Name" required autoFocus maxLength={200} value={name} onChange={setName} />
      {!isConfined && (
        <CustomerPicker
          label="Customer"
          required
          error={wasTried && !tenant && 'Choose whose device it is.'}
          value={tenant}
          onChange={(chosen) => {
            setTenant(chosen);
            setProfile(null);
          }}
        />
      )}
      {tenant && (
        <ProfilePicker
          label="Profile"
          description="It gives the sources and the schedule. Without one, you set them next."
          tenant={tenant}
          value={profile}
          onChange={setProfile}
        />
      )}
    </Form>
  );
}
