import cronstrue from 'cronstrue';
import { LRUCache } from 'lru-cache';
import { plainForm } from './expression.js';

const descriptions = new LRUCache<string, string>({ max: 5000, memoMethod: inWords });

/** A valid schedule in words, such as "At 02:00, Monday through Friday (UTC)". */
export function describeSchedule(schedule: string | null): string {
  return schedule === null ? 'On demand only' : descriptions.memo(schedule);
}

function inWords(schedule: string): string {
  const plain = plainForm(schedule).split(' ');
  // The library words `*` and one range well. It misreads long names and `0,7`, and it would call
  // `*/45` "every 45 minutes", which is not what cron does. So all else reaches it as a list of numbers.
  const fields = schedule.split(' ').map((field, position) => {
    const step = Number(/^\*\/(\d+)$/.exec(field)?.[1]);
    const isEven = position < 2 && (position === 0 ? 60 : 24) % step === 0;
    const values = (plain[position] ?? field).split(',');
    const isRange =
      values.length > 2 && values.every((value, offset) => +value === Number(values[0]) + offset);
    if (isEven && values.length > 1) return field;
    return isRange ? `${values[0]}-${values.at(-1)}` : values.join(',');
  });
  return `${cronstrue.toString(fields.join(' '), { use24HourTimeFormat: true })} (UTC)`;
}
