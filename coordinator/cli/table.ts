type Cell = string | number | null | undefined;

/** Aligned columns under their titles. */
export function table<Item>(items: Item[], columns: Record<string, (item: Item) => Cell>): string[] {
  const cellsOf = (item: Item): string[] => Object.values(columns).map((cell) => String(cell(item) ?? '-'));
  const rows = [Object.keys(columns), ...items.map(cellsOf)];
  const widths = Object.keys(columns).map((_, at) =>
    rows.reduce((most, row) => Math.max(most, row[at]!.length), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at]!))
      .join('  ')
      .trimEnd(),
  );
}

/** An ISO time in UTC, to the minute. */
export function minuteOf(time: string | null): string | null {
  return time && `${time.slice(0, 10)} ${time.slice(11, 16)}Z`;
}
