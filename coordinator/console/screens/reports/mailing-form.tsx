import type { ReactNode } from 'react';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import type { Item } from '../../api/types.js';
import { useTenant } from '../../layout/address.js';
import { useDraft } from '../../ui/draft.js';
import { Select, TextField } from '../../ui/fields.js';
import { Form } from '../../ui/form.js';
import { CustomerPicker } from '../../ui/pickers.js';
import { addressesIn, RecipientsField } from '../alerts/recipients.js';

export type Mailing = Item<'/api/mailings'>;

export const REPORTS = { compliance: 'Compliance', usage: 'Monthly usage' };
export const PERIODS = { day: 'Every day', week: 'Every Monday', month: 'On the 1st of each month' };

const HOURS = Object.fromEntries(
  Array.from({ length: 24 }, (_, hour) => [hour, `${String(hour).padStart(2, '0')}:00`]),
);

/** Without a `mailing` it adds one. */
export function MailingForm({ mailing, close }: { mailing?: Mailing; close: () => void }): ReactNode {
  const isConfined = useMe().tenant !== null;
  const { values, field } = useDraft({
    name: mailing?.name ?? '',
    tenant: useTenant() ?? null,
    report: mailing?.report ?? 'compliance',
    every: mailing?.every ?? 'month',
    hour: String(mailing?.hour ?? 7),
    recipients: mailing?.recipients.join('\n') ?? '',
  });
  const add = api.useMutation('post', '/api/mailings', { onSuccess: close });
  const save = api.useMutation('patch', '/api/mailings/{id}', { onSuccess: close });
  const { name, tenant, report, every, hour, recipients } = values;
  const isUsage = report === 'usage';
  const lacksCustomer = !mailing && !isUsage && tenant === null;

  function submit(): void {
    const body = {
      name,
      recipients: addressesIn(recipients),
      every: isUsage ? ('month' as const) : every,
      hour: Number(hour),
    };
    if (mailing) save.mutate({ params: { path: { id: mailing.id } }, body });
    else add.mutate({ params: { query: { tenant: tenant ?? undefined } }, body: { ...body, report } });
  }
  // The API's own words for a missing customer name a query parameter.
  const adding = { ...add, error: add.error && lacksCustomer ? new Error('Choose a customer.') : add.error };
  return (
    <Form
      mutation={mailing ? save : adding}
      onSubmit={submit}
      submitLabel={mailing ? 'Save' : 'Add'}
      onCancel={close}
    >
      <TextField label="Name" autoFocus required maxLength={200} {...field('name')} />
      {!mailing && <Select label="Report" options={REPORTS} {...field('report')} />}
      {!mailing && !isConfined && (
        <CustomerPicker
          label="Customer"
          required={!isUsage}
          placeholder={isUsage ? 'All customers' : 'Choose a customer'}
          {...field('tenant')}
        />
      )}
      <RecipientsField {...field('recipients')} />
      <div className="fields">
        {!isUsage && <Select label="When" options={PERIODS} {...field('every')} />}
        <Select
          label="At"
          description={isUsage ? 'In UTC, on the 1st of each month.' : 'In the customer’s time zone.'}
          options={HOURS}
          {...field('hour')}
        />
      </div>
    </Form>
  );
}
