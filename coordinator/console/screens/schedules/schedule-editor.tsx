import { keepPreviousData } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { api, hasStatus } from '../../api/client.js';
import { PACE } from '../../api/pace.js';
import { Button } from '../../ui/button.js';
import { TextField, useSettled } from '../../ui/fields.js';
import { asSentence, formatNumber, VIEWER_ZONE } from '../../ui/format.js';
import { Loaded } from '../../ui/states.js';
import { messageOf } from '../../../../shared/coded-error.js';
import { formatHours } from './hours.js';
import { Occurrences } from './occurrences.js';
import { ScheduleProjection } from './schedule-projection.js';
import './schedules.css';

const PRESETS = { Hourly: '0 * * * *', Nightly: '0 2 * * *', Weekdays: '0 2 * * 1-5', Weekly: '0 3 * * 0' };

interface ScheduleEditorProps {
  /** Null: on demand. */
  value: string | null;
  onChange: (value: string | null) => void;
  /** The customer whose zone is shown too. */
  tenant?: string | null;
  /** The device whose history gives a projection. */
  deviceId?: string;
}

/** An expression with what it would do, which the coordinator works out as it is typed. */
export function ScheduleEditor({ value, onChange, tenant, deviceId }: ScheduleEditorProps): ReactNode {
  const schedule = useSettled(value ?? '');
  const preview = api.useQuery(
    'get',
    '/api/schedules/preview',
    { params: { query: { schedule, tenant: tenant ?? undefined, zone: VIEWER_ZONE } } },
    { placeholderData: keepPreviousData, refetchInterval: PACE.slow },
  );
  const isRefused = hasStatus(preview.error, 400);
  const reading = preview.data?.description;
  return (
    <div className="stack">
      <div className="stack tight" aria-live="polite">
        <TextField
          label="Schedule"
          className="mono"
          placeholder="minute hour day month weekday, in UTC"
          autoComplete="off"
          autoCapitalize="off"
          spellCheck={false}
          maxLength={1000}
          value={value ?? ''}
          onChange={(text) => onChange(text || null)}
          description={reading && asSentence(reading)}
          error={isRefused && messageOf(preview.error)}
        />
        <div className="row presets" role="group" aria-label="Common schedules">
          {Object.entries({ ...PRESETS, 'On demand': null }).map(([label, preset]) => (
            <Button key={label} aria-pressed={value === preset} onPress={() => onChange(preset)}>
              {label}
            </Button>
          ))}
        </div>
      </div>
      {!isRefused && (
        <Loaded query={preview}>
          {({ schedule: accepted, zones, runs_per_month, cadence_hours, tolerance_hours }) =>
            accepted !== null && (
              <>
                <Occurrences zones={zones} />
                <small>
                  {formatNumber(runs_per_month)} runs a month, at a median interval of{' '}
                  {formatHours(cadence_hours)}. The tolerance deduced from that is{' '}
                  {formatHours(tolerance_hours)}.
                </small>
                {deviceId && <ScheduleProjection deviceId={deviceId} schedule={accepted} />}
              </>
            )
          }
        </Loaded>
      )}
    </div>
  );
}
