import { Download } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import type { Snapshot } from '../../api/types.js';
import { useSearchParam } from '../../layout/address.js';
import { Button } from '../../ui/button.js';
import { DialogButton } from '../../ui/dialog.js';
import { TextField } from '../../ui/fields.js';
import { Link } from '../../ui/link.js';
import { Card } from '../../ui/page.js';
import type { AnyDevice } from '../devices/use-device.js';
import { Entries } from './entries.js';
import { browseLink, downloadLink, keyOf, nameOf, trailTo, type Place } from './place.js';
import { RestoreForm } from './restore-form.js';

interface FilesProps {
  device: AnyDevice;
  snapshot: Snapshot;
  place: Place;
}

/** One folder of a snapshot, or what a search finds below it. What is selected stays so from folder to folder. */
export function Files({ device, snapshot, place }: FilesProps): ReactNode {
  const [q, setQ] = useSearchParam('q');
  const [selected, setSelected] = useState<Place[]>([]);
  return (
    <Card>
      <div className="card-header">
        <nav className="crumbs" aria-label="Folder">
          {trailTo(place).map((step, depth, trail) => (
            <Link
              key={depth}
              to={browseLink(device.id, snapshot.id, step)}
              aria-current={depth === trail.length - 1 ? 'location' : undefined}
            >
              {depth === 0 ? 'Top' : nameOf(step)}
            </Link>
          ))}
        </nav>
        <div className="row">
          {selected.length > 0 && (
            <Button variant="quiet" onPress={() => setSelected([])}>
              Select none
            </Button>
          )}
          <a className="button" download href={downloadLink(device.id, snapshot.id, place)}>
            <Download /> Download all
          </a>
          <DialogButton
            label={selected.length > 0 ? `Restore ${selected.length} selected` : 'Restore to a device'}
            variant="primary"
            title="Restore to a device"
          >
            {(close) => <RestoreForm {...{ device, snapshot, place, selected, close }} />}
          </DialogButton>
        </div>
      </div>
      <Search key={keyOf(place)} value={q ?? ''} onSearch={setQ} />
      <Entries id={device.id} snapshot={snapshot.id} {...{ place, q, selected }} onSelect={setSelected} />
    </Card>
  );
}

/** It waits for Enter, since a search may walk the whole snapshot and is audited. */
function Search({ value, onSearch }: { value: string; onSearch: (text: string) => void }): ReactNode {
  const [text, setText] = useState(value);
  return (
    <form
      className="toolbar"
      role="search"
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(text.trim());
      }}
    >
      <TextField
        type="search"
        label="Search below this folder"
        hideLabel
        placeholder="Name, or *.pdf"
        maxLength={1000}
        value={text}
        onChange={(typed) => {
          setText(typed);
          if (typed === '') onSearch('');
        }}
      />
      <Button type="submit">Search</Button>
    </form>
  );
}
