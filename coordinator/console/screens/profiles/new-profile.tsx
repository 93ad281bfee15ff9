import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import { useFilteredPath, useTenant } from '../../layout/address.js';
import { useDraft } from '../../ui/draft.js';
import { TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { CustomerPicker } from '../../ui/pickers.js';

/** Asks only for what cannot wait. The profile's own page, which follows, has the rest. */
export function NewProfileForm({ close }: { close: () => void }): ReactNode {
  const navigate = useNavigate();
  const filtered = useFilteredPath();
  const isConfined = useMe().tenant !== null;
  const { values, field } = useDraft({ name: '', tenant: useTenant() ?? null });
  const add = api.useMutation('post', '/api/profiles', {
    onSuccess: ({ id }) => void navigate(filtered(`/profiles/${id}`)),
  });
  const submit = (): void =>
    add.mutate({ params: { query: { tenant: values.tenant ?? undefined } }, body: { name: values.name } });
  return (
    <Form mutation={add} onSubmit={submit} submitLabel="Add" onCancel={close}>
      <TextField label="Name" required maxLength={200} autoFocus {...field('name')} />
      {!isConfined && (
        <CustomerPicker
          label="For"
          placeholder="Every customer"
          description="Whose devices can have it. This cannot be changed later."
          {...field('tenant')}
        />
      )}
    </Form>
  );
}
