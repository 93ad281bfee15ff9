import { useState, type ReactNode } from 'react';
import { keepsNothing, RETENTION_RULES, type Retention } from '../../../shared/retention/policy.js';
import { useMay } from '../api/me.js';
import { Checkbox, NumberField } from './fields.js';
import { Notice } from './states.js';

const RULE_NAMES: Record<keyof Retention, string> = {
  keep_last: 'Latest',
  keep_daily: 'Daily',
  keep_weekly: 'Weekly',
  keep_monthly: 'Monthly',
  keep_yearly: 'Yearly',
};

/** As in "7 latest, 14 daily". */
export function formatRetention(retention: Retention): string {
  const rules = RETENTION_RULES.filter((rule) => retention[rule] > 0);
  return rules.map((rule) => `${retention[rule]} ${RULE_NAMES[rule].toLowerCase()}`).join(', ');
}

interface RetentionProps {
  /** Null: it inherits. */
  value: Retention | null;
  onChange: (value: Retention | null) => void;
  /** What holds without a policy of its own, such as "Follow the customer". Left out where there must be one. */
  inherited?: { label: string; retention: Retention };
}

/** Read-only without `retention:manage`. */
export function RetentionEditor({ value, onChange, inherited }: RetentionProps): ReactNode {
  const mayChange = useMay('retention:manage');
  const [first] = useState(value);
  const before = first ?? inherited?.retention;
  const mayKeepLess = value
    ? RETENTION_RULES.some((rule) => value[rule] < (before?.[rule] ?? 0))
    : first !== null;
  return (
    <fieldset className="stack tight" disabled={!mayChange}>
      <legend>Retention</legend>
      {inherited && (
        <Checkbox
          label={inherited.label}
          value={value === null}
          onChange={(inherits) => onChange(inherits ? null : inherited.retention)}
        />
      )}
      {value && (
        <>
          <div className="retention">
            {RETENTION_RULES.map((rule) => (
              <NumberField
                key={rule}
                label={RULE_NAMES[rule]}
                min={0}
                placeholder="0"
                value={value[rule] || null}
                onChange={(count) => onChange({ ...value, [rule]: count ?? 0 })}
              />
            ))}
          </div>
          {keepsNothing(value) ? (
            <small data-tone="bad">At least one rule must keep something.</small>
          ) : (
            <small>How many snapshots of each source to keep. What no rule keeps is deleted.</small>
          )}
        </>
      )}
      {mayKeepLess && (
        <Notice tone="warning">
          This may keep less than now. What it drops is deleted as its lock ends.
        </Notice>
      )}
    </fieldset>
  );
}
