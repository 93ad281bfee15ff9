import { ChevronsUpDown } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import {
  Autocomplete,
  Button,
  Dialog,
  DialogTrigger,
  Input,
  ListBox,
  ListBoxItem,
  Popover,
  SearchField,
} from 'react-aria-components';
import { Field, useSettled, type FieldProps } from './fields.js';
import { Loaded, type Query } from './states.js';

const NO_CHOICE = ' none';

export interface Choice {
  id: string;
  name: string;
  /** Tells apart choices of the same name. */
  note?: string;
}

export interface PickerProps extends FieldProps<string | null> {
  /** What no choice means, such as "All customers". */
  placeholder?: string;
  /** Leaves out the way back to no choice. */
  required?: boolean;
}

/** A hook that gives the first few matches of a text. It runs only while the list is open. */
export type Search = (text: string) => Query<{ items: Choice[]; next: string | null }>;

/** Chooses one of any number of things, by searching for it. */
export function Picker(props: PickerProps & { chosenName?: string; useSearch: Search }): ReactNode {
  const {
    label,
    description,
    error,
    hideLabel,
    value,
    onChange,
    chosenName,
    placeholder = 'Choose…',
  } = props;
  const [isOpen, setOpen] = useState(false);
  return (
    <Field {...{ label, description, error, hideLabel }}>
      {({ id, 'aria-describedby': note = '' }) => (
        <DialogTrigger isOpen={isOpen} onOpenChange={setOpen}>
          <Button id={id} className="picker" aria-describedby={`${id}-value ${note}`}>
            <span id={`${id}-value`}>{value === null ? placeholder : (chosenName ?? '…')}</span>
            <ChevronsUpDown />
          </Button>
          <Popover className="popover" placement="bottom start" offset={4}>
            <Dialog aria-label={label}>
              <Choices
                useSearch={props.useSearch}
                none={props.required ? undefined : placeholder}
                onChoose={(choice) => {
                  setOpen(false);
                  onChange(choice);
                }}
              />
            </Dialog>
          </Popover>
        </DialogTrigger>
      )}
    </Field>
  );
}

interface ChoicesProps {
  useSearch: Search;
  none: string | undefined;
  onChoose: (id: string | null) => void;
}

function Choices({ useSearch, none, onChoose }: ChoicesProps): ReactNode {
  const [text, setText] = useState('');
  const searched = useSettled(text.trim());
  const found = useSearch(searched);
  const first: Choice[] = none && !text ? [{ id: NO_CHOICE, name: none }] : [];
  return (
    <Autocomplete inputValue={text} onInputChange={setText}>
      <SearchField aria-label="Search" autoFocus>
        <Input placeholder="Search" />
      </SearchField>
      <Loaded query={found}>
        {({ items, next }) => (
          <>
            <ListBox
              aria-label="Matches"
              items={[...first, ...items]}
              renderEmptyState={() => <small>Nothing matches.</small>}
              onAction={(id) => onChoose(id === NO_CHOICE ? null : String(id))}
            >
              {({ name, note }) => (
                <ListBoxItem textValue={name}>
                  {name} {note && <small>{note}</small>}
                </ListBoxItem>
              )}
            </ListBox>
            {next && <small>There are more. Type to narrow them.</small>}
          </>
        )}
      </Loaded>
    </Autocomplete>
  );
}
