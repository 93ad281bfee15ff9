import type { ReactNode } from 'react';
import type { Answer } from '../../api/types.js';
import { formatTime } from '../../ui/format.js';
import { Table, type Column } from '../../ui/table.js';

type Reading = Answer<'/api/schedules/preview'>['zones'][number];

const RUNS = ['Next run', 'Second', 'Third'];

/** The coming runs as the clocks of each zone show them. */
export function Occurrences({ zones }: { zones: Reading[] }): ReactNode {
  const runs = RUNS.map((header, place): Column<Reading> => ({
    header,
    cell: ({ occurrences }) => {
      const run = occurrences[place];
      return run && <LocalTime {...run} />;
    },
  }));
  return (
    <div className="occurrences">
      <Table
        label="Coming runs"
        rows={zones}
        keyOf={({ zone }) => zone}
        columns={[{ header: 'Zone', cell: (reading) => <Zone {...reading} /> }, ...runs]}
      />
    </div>
  );
}

function Zone({ label, zone, dst }: Reading): ReactNode {
  return (
    <>
      {label} {label !== zone && <span className="muted">{zone}</span>}
      {dst && (
        <small>
          Daylight saving: {dst.winter} in winter, {dst.summer} in summer
        </small>
      )}
    </>
  );
}

/** Read from the text, so that the browser's own zone rules cannot disagree with the coordinator's. */
function LocalTime({ time, weekday }: Reading['occurrences'][number]): ReactNode {
  return (
    <>
      {weekday} <time dateTime={time}>{time.slice(11, 16)}</time>
      <small>{formatTime(time.slice(0, 10), 'UTC', 'day')}</small>
    </>
  );
}
