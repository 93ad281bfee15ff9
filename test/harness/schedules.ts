import { CronExpressionParser } from 'cron-parser';
import fc from 'fast-check';

function anyField(least: number, most: number) {
  const value = fc.integer({ min: least, max: most });
  const pair = fc.uniqueArray(value, { minLength: 2, maxLength: 2 }).map((two) => two.sort((a, b) => a - b));
  return fc.oneof(
    value.map(String),
    pair.map((two) => two.join(',')),
    pair.map((two) => two.join('-')),
    fc.integer({ min: 2, max: most }).map((step) => `*/${step}`),
  );
}

const mostlyAny = (field: fc.Arbitrary<string>, weight: number) =>
  fc.oneof({ arbitrary: fc.constant('*'), weight }, { arbitrary: field, weight: 2 });

export const anySchedule = fc
  .tuple(
    mostlyAny(anyField(0, 59), 1),
    mostlyAny(anyField(0, 23), 2),
    mostlyAny(anyField(1, 28), 6),
    mostlyAny(anyField(1, 12), 12),
    mostlyAny(anyField(0, 6), 4),
  )
  // A step in one day field beside a restriction in the other is refused, as crontabs read it differently.
  .map(([minute, hour, day, month, weekday]) => {
    const spelt = (field: string, range: string) =>
      day !== '*' && weekday !== '*' ? field.replace('*', range) : field;
    return [minute, hour, spelt(day, '1-31'), month, spelt(weekday, '0-6')].join(' ');
  });

export const anyTime = fc.date({
  min: new Date('2027-01-01'),
  max: new Date('2033-01-01'),
  noInvalidDate: true,
});

/** The library on the whole expression, with none of the product's code in between. */
export function libraryOccurrences(schedule: string, after: Date) {
  return CronExpressionParser.parse(schedule, { tz: 'UTC', currentDate: after });
}
