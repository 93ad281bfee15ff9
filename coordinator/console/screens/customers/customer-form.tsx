import type { ReactNode } from 'react';
import { useNavigate } from 'react-router';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Customer } from '../../api/types.js';
import { BytesField } from '../../ui/bytes-field.js';
import { useDraft } from '../../ui/draft.js';
import { NumberField, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { ZonePicker } from '../../ui/pickers.js';
import { RetentionEditor } from '../../ui/retention.js';

const NAME = { label: 'Name', required: true, maxLength: 200 };
const ZONE = {
  label: 'Time zone',
  placeholder: 'The platform’s',
  description: 'For schedules and reports as they are shown. It never changes when a backup runs.',
};

export function NewCustomerForm({ close }: { close: () => void }): ReactNode {
  const navigate = useNavigate();
  const { values, field } = useDraft({ name: '', timezone: null as string | null });
  const add = api.useMutation('post', '/api/tenants', {
    onSuccess: ({ id }) => void navigate(`/customers/${id}`),
  });
  return (
    <Form mutation={add} onSubmit={() => add.mutate({ body: values })} submitLabel="Add" onCancel={close}>
      <TextField {...NAME} autoFocus {...field('name')} />
      <ZonePicker {...ZONE} {...field('timezone')} />
    </Form>
  );
}

export function CustomerForm({ customer, close }: { customer: Customer; close: () => void }): ReactNode {
  const isConfined = useMe().tenant !== null;
  const { changes, field } = useDraft(customer);
  const save = api.useMutation('patch', '/api/tenants/{id}', { onSuccess: close });
  const submit = (): void => save.mutate({ params: { path: { id: customer.id } }, body: changes });
  return (
    <Form mutation={save} onSubmit={submit} onCancel={close}>
      {!isConfined && <TextField {...NAME} {...field('name')} />}
      <ZonePicker {...ZONE} {...field('timezone')} />
      <RetentionEditor
        inherited={{ label: 'Follow the platform', retention: customer.effective_retention }}
        {...field('retention')}
      />
      {!isConfined && (
        <div className="fields">
          <BytesField
            label="Storage quota"
            placeholder="No limit"
            description="Its backups fail once they occupy this much."
            {...field('storage_quota_bytes')}
          />
          <NumberField
            label="Backups at once"
            min={1}
            placeholder="No limit of its own"
            {...field('max_concurrent_runs')}
          />
        </div>
      )}
    </Form>
  );
}
