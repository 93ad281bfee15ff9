import type { ReactNode } from 'react';
import type { Item } from '../../api/types.js';
import { ActionButton } from '../../ui/action.js';
import { ConfirmButton, DialogButton } from '../../ui/dialog.js';
import { Loaded, type Query } from '../../ui/states.js';
import { CursorPager, type Paging } from '../../ui/table.js';
import { Age } from '../../ui/time.js';
import './alerts.css';

// What channels and mailings have in common.

interface ListProps<One> {
  query: Query<{ items: One[]; next: string | null }>;
  paging: Paging<unknown>;
  empty: ReactNode;
  entry: (one: One) => ReactNode;
}

export function Destinations<One>({ query, paging, empty, entry }: ListProps<One>): ReactNode {
  return (
    <>
      <Loaded query={query}>
        {({ items }) => (items.length === 0 ? empty : <ul className="entries">{items.map(entry)}</ul>)}
      </Loaded>
      <CursorPager paging={paging} next={query.data?.next} />
    </>
  );
}

interface EntryProps {
  of: Pick<Item<'/api/channels'>, 'name' | 'delivered_at' | 'failure'>;
  noun: string;
  sendLabel: string;
  send: () => Promise<{ data?: Item<'/api/deliveries'> }>;
  form: (close: () => void) => ReactNode;
  remove: () => Promise<unknown>;
  /** What it gets, and where. */
  children: ReactNode;
}

export function Destination({ of, noun, sendLabel, send, form, remove, children }: EntryProps): ReactNode {
  const { name, failure, delivered_at } = of;
  async function sendNow(): Promise<void> {
    const { data } = await send();
    if (data?.problem) throw new Error(`${name}: ${data.problem}`);
  }
  return (
    <li className="destination">
      <div>
        <strong>{name}</strong>
        <small>{children}</small>
        {failure ? (
          <small data-tone="bad">
            First failed <Age of={failure.since} />. {failure.problem}
          </small>
        ) : (
          <small>
            Last delivery: <Age of={delivered_at} absent="none yet" />
          </small>
        )}
      </div>
      <div className="row">
        <ActionButton aria-label={`${sendLabel}: ${name}`} action={sendNow} done={`Sent to ${name}.`}>
          {sendLabel}
        </ActionButton>
        <DialogButton label="Edit" aria-label={`Edit ${name}`} title={`Edit the ${noun}`}>
          {form}
        </DialogButton>
        <ConfirmButton
          label="Delete"
          aria-label={`Delete ${name}`}
          title={`Delete this ${noun}?`}
          confirmLabel="Delete"
          onConfirm={remove}
        >
          {name} gets no more messages, nor any that still wait for it.
        </ConfirmButton>
      </div>
    </li>
  );
}
