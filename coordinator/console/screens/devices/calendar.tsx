import { useState, type KeyboardEvent, type ReactNode } from 'react';
import type { Answer } from '../../api/types.js';
import type { Tone } from '../../ui/badge.js';
import { formatTime } from '../../ui/format.js';

export type Day = Answer<'/api/devices/{id}/calendar'>['days'][number];

const STEPS: Partial<Record<string, number>> = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -7, ArrowRight: 7 };
const LEGEND: [Tone | undefined, string][] = [
  ['good', 'Succeeded'],
  ['warning', 'Some failed'],
  ['bad', 'Failed'],
  ['neutral', 'Canceled'],
  [undefined, 'No run'],
];
const months = new Intl.DateTimeFormat('en-GB', { month: 'short', timeZone: 'UTC' });

interface CalendarProps {
  days: Day[];
  zone: string;
  chosen: Day | undefined;
  onChoose: (day: Day | undefined) => void;
}

/** A column for each week, from Monday. It is one stop for the Tab key, and the arrows move within it. */
export function Calendar({ days: all, zone, chosen, onChoose }: CalendarProps): ReactNode {
  const days = all.slice(all.findIndex(({ date }) => new Date(date).getUTCDay() === 1));
  const [focused, setFocused] = useState(days.at(-1)?.date);
  function move(event: KeyboardEvent<HTMLElement>): void {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    const place = days.findIndex(({ date }) => date === focused);
    event.currentTarget.querySelectorAll('button')[place + step]?.focus();
  }
  const weeks = Object.values(Object.groupBy(days, (_, place) => Math.floor(place / 7)));
  return (
    <>
      <div className="calendar">
        <div role="group" aria-label="Backups by day" onKeyDown={move}>
          {weeks.map((week = []) => (
            <div key={week[0]?.date}>
              <small aria-hidden>{week.length === 7 && monthBegunIn(week)}</small>
              {week.map((day) => (
                <button
                  key={day.date}
                  className="day"
                  data-tone={toneOf(day)}
                  title={describe(day)}
                  aria-pressed={day.date === chosen?.date}
                  tabIndex={day.date === focused ? 0 : -1}
                  onFocus={() => setFocused(day.date)}
                  onClick={() => onChoose(day.date === chosen?.date ? undefined : day)}
                />
              ))}
            </div>
          ))}
        </div>
      </div>
      <small className="row legend">
        {LEGEND.map(([tone, label]) => (
          <span key={label}>
            <i className="day" data-tone={tone} /> {label}
          </span>
        ))}
        <span>Days in {zone}</span>
      </small>
    </>
  );
}

function monthBegunIn(week: Day[]): string | undefined {
  const first = week.find(({ date }) => date.endsWith('-01'));
  return first && months.format(new Date(first.date));
}

function toneOf({ succeeded, failed, canceled }: Day): Tone | undefined {
  if (failed > 0) return succeeded > 0 ? 'warning' : 'bad';
  if (succeeded > 0) return 'good';
  return canceled > 0 ? 'neutral' : undefined;
}

function describe({ date, succeeded, failed, canceled }: Day): string {
  const counts = Object.entries({ succeeded, failed, canceled }).filter(([, count]) => count > 0);
  const summary = counts.map(([outcome, count]) => `${count} ${outcome}`).join(', ');
  return `${formatTime(date, 'UTC', 'date')}: ${summary || 'no run'}`;
}
