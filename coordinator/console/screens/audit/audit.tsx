import { X } from 'lucide-react';
import type { ReactNode } from 'react';
import { DAY } from '../../../../shared/clock.js';
import { api } from '../../api/client.js';
import { useMe } from '../../api/me.js';
import { useSearchParam, useTenant } from '../../layout/address.js';
import { Button } from '../../ui/button.js';
import { DialogButton } from '../../ui/dialog.js';
import { Field, Select } from '../../ui/fields.js';
import { Link } from '../../ui/link.js';
import { Card, Page } from '../../ui/page.js';
import { Empty } from '../../ui/states.js';
import { PagedTable, usePaging } from '../../ui/table.js';
import { Time } from '../../ui/time.js';
import { EntryCustomer, EntryDetails, Outcome, What } from './entry.js';
import './audit.css';

const OUTCOMES = { '': 'Any outcome', done: 'Done', refused: 'Refused or failed' };

/** The start of a day in the viewer's zone, or of the day after it. */
function startOf(day: string | undefined, { next = false } = {}): string | undefined {
  const noon = Date.parse(`${day}T12:00`) + (next ? DAY : 0);
  // A year that is still being typed is no filter yet.
  return /^2\d{3}-/.test(day ?? '') && noon ? new Date(new Date(noon).setHours(0)).toISOString() : undefined;
}

export default function Audit(): ReactNode {
  const me = useMe();
  const [actor, setActor] = useSearchParam('actor');
  const [target, setTarget] = useSearchParam('target');
  const [from, setFrom] = useSearchParam('from');
  const [to, setTo] = useSearchParam('to');
  const [chosen, setOutcome] = useSearchParam('outcome');
  const outcome = chosen === 'done' || chosen === 'refused' ? chosen : undefined;
  const filter = {
    actor,
    target,
    outcome,
    since: startOf(from),
    before: startOf(to, { next: true }),
  } as const;
  const paging = usePaging({ tenant: useTenant(), ...filter });
  const entries = api.useQuery('get', '/api/audit', { params: { query: paging.query } });
  const actorName = entries.data?.items[0]?.actor.name ?? 'one person or token';
  const targetName = entries.data?.items[0]?.target_name ?? 'one record';

  return (
    <Page
      title="Audit"
      description="Every sign-in, every change, and every look at files or keys, newest first."
    >
      <div className="toolbar audit-filters">
        <DayField label="From" first={from} onChange={setFrom} />
        <DayField label="To" first={to} onChange={setTo} />
        <Select<string> label="Outcome" options={OUTCOMES} value={outcome ?? ''} onChange={setOutcome} />
        {actor && <Narrowed label={`By ${actorName}`} clear={() => setActor()} />}
        {target && <Narrowed label={`About ${targetName}`} clear={() => setTarget()} />}
      </div>
      <Card>
        <PagedTable
          label="Audit log"
          query={entries}
          paging={paging}
          empty={
            <Empty title={Object.values(filter).some(Boolean) ? 'No entries match' : 'No entries yet'} />
          }
          columns={[
            { header: 'When', cell: ({ time }) => <Time of={time} />, minor: true },
            {
              header: 'Who',
              cell: ({ actor: { id, name } }) => <Link to={`/audit?actor=${id}`}>{name}</Link>,
            },
            { header: 'What', cell: (entry) => <What entry={entry} /> },
            !me.tenant && {
              header: 'Customer',
              cell: (entry) => <EntryCustomer entry={entry} />,
              minor: true,
            },
            { header: 'Outcome', cell: (entry) => <Outcome entry={entry} />, minor: true },
            {
              header: 'Details',
              hideHeader: true,
              align: 'end',
              cell: (entry) => (
                <DialogButton
                  label="Details"
                  variant="quiet"
                  aria-label={`Details: ${entry.summary}`}
                  title={entry.summary}
                >
                  {(close) => <EntryDetails entry={entry} close={close} />}
                </DialogButton>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}

function Narrowed({ label, clear }: { label: string; clear: () => void }): ReactNode {
  return (
    <Button aria-label={`${label}: remove this filter`} onPress={clear}>
      <span className="audit-narrowed">{label}</span> <X />
    </Button>
  );
}

/** It keeps what is typed itself: the address follows a moment after a key, which would reset a half-typed date. */
function DayField({
  label,
  first,
  onChange,
}: {
  label: string;
  first?: string;
  onChange: (day: string) => void;
}): ReactNode {
  return (
    <Field label={label}>
      {(wiring) => (
        <input
          {...wiring}
          type="date"
          defaultValue={first}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Field>
  );
}
