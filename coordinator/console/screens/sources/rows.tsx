import { Plus, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../../ui/button.js';

interface RowsProps<Row> {
  /** What one is, as in "source". */
  noun: string;
  rows: Row[];
  onChange: (rows: Row[]) => void;
  blank: () => Row;
  children: (row: Row, change: (row: Row) => void, place: number) => ReactNode;
}

/** Groups of fields that can be added and removed. */
export function Rows<Row>({ noun, rows, onChange, blank, children }: RowsProps<Row>): ReactNode {
  // Fields keep what is being typed, which must not pass to the row that takes a removed one's place.
  const [removals, setRemovals] = useState(0);
  function remove(place: number): void {
    setRemovals(removals + 1);
    onChange(rows.toSpliced(place, 1));
  }
  return (
    <>
      {rows.map((row, place) => (
        <div
          key={`${removals} ${place}`}
          className="form-row"
          role="group"
          aria-label={`${noun} ${place + 1}`}
        >
          <div className="stack">
            {children(row, (changed) => onChange(rows.with(place, changed)), place)}
          </div>
          <Button variant="quiet" aria-label={`Remove ${noun} ${place + 1}`} onPress={() => remove(place)}>
            <Trash2 />
          </Button>
        </div>
      ))}
      <div>
        <Button onPress={() => onChange([...rows, blank()])}>
          <Plus /> Add {noun}
        </Button>
      </div>
    </>
  );
}
