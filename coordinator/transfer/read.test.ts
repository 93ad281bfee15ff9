import fc from 'fast-check';
import { expect, test } from 'vitest';
import { valuesOfCells } from './cells.js';
import { markAsText, unmark } from '../../shared/csv.js';
import { readSheet } from './read.js';
import { MAX_ROWS } from './sheet.js';

const CLEAN = 'name,schedule,staleness_hours,paths\ncafé,"0 2 1,15 * *",1.5,/home|/etc\ndb,,,\n';
const SEMICOLONS = 'name;schedule;staleness_hours;paths\r\ncafé;0 2 1,15 * *;1,5;/home|/etc\r\ndb;;;\r\n';

const read = (file: string | Buffer, encoding = 'utf-8') => readSheet(Buffer.from(file), 'csv', encoding);

function devicesIn(file: string | Buffer, encoding?: string) {
  const { rows, delimiter } = read(file, encoding);
  return rows.map(({ values, problem }) => problem ?? valuesOfCells(values, delimiter!));
}

test.for<[string, string | Buffer, string?]>([
  ['no oddity', CLEAN],
  ['semicolons and decimal commas', SEMICOLONS],
  ['tabs', SEMICOLONS.replaceAll(';', '\t')],
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ['a stated code page', Buffer.from(CLEAN, 'latin1'), 'windows-1252'],
  ['other header case', CLEAN.replace(/.*/, ' NAME ,Schedule,Staleness Hours,Paths')],
  ['empty rows', `\n,,,\n${CLEAN.replace('\n', '\n\n,,,\n')}\n , ,,\n`],
  ['title rows', `sep=;\n"Devices, by name;;;\nName;;;\n${SEMICOLONS}`],
  ['empty columns around it', CLEAN.replace(/^(.+)$/gm, ',$1,,')],
  ['trailing empty cells left out', CLEAN.replace('db,,,', 'db')],
  ['its header repeated', CLEAN.replace('db', 'name,schedule,staleness_hours,paths\ndb')],
  ['old Mac line ends', CLEAN.replaceAll('\n', '\r')],
])('a file with %s gives the same devices', ([, file, encoding]) => {
  expect(devicesIn(file, encoding)).toEqual([
    { name: 'café', schedule: '0 2 1,15 * *', staleness_hours: 1.5, paths: '/home|/etc' },
    { name: 'db', schedule: 'inherit', staleness_hours: null },
  ]);
});

test('rows are numbered as a spreadsheet shows them, and unknown columns are named', () => {
  const sheet = read('Title\n\nname,shedule\na,"two\nlines"\n\nb,\n');
  expect(sheet).toMatchObject({ rows: [{ row: 4 }, { row: 6 }], ignored: ['shedule'] });
});

test('a total or a remark is reported, unless it has what a device has', () => {
  const aside = expect.stringContaining('total or a remark');
  const file = 'name,schedule,staleness_hours\nTotal,,37\n# checked,,\ntotal,@daily,\n';
  expect(devicesIn(file)).toMatchObject([aside, aside, { name: 'total' }]);
});

test('a row that an unquoted comma has shifted is not trusted', () => {
  expect(devicesIn('name,schedule\nweb,0 2 * * 1,4\n')).toEqual([expect.stringContaining('more cells')]);
});

test.for<[string, string | Buffer, RegExp]>([
  ['no header', 'web,0 2 * * *\n', /"name" column/],
  ['a column twice', 'name,Name\na,b\n', /two of its columns mean name/],
  ['an open quote', 'name\na\n"b\nc\n', /quote in row 3/],
  ['another encoding', Buffer.from(CLEAN, 'latin1'), /line 2 is not utf-8.*windows-1252/],
  ['too many rows', `name\n${'a\n'.repeat(MAX_ROWS + 1)}`, /at most 100000/],
])('a file with %s is refused whole, with the cause', ([, file, cause]) => {
  expect(() => read(file)).toThrow(cause);
});

test('a number that reads two ways is refused, and one that reads one way is not', () => {
  const hours = (cell: string) => valuesOfCells({ staleness_hours: cell }, ';').staleness_hours;
  expect(['0,125', '1 200', '1.200,5', '1,200.5', '36.50'].map(hours)).toEqual([
    0.125, 1200, 1200.5, 1200.5, 36.5,
  ]);
  expect(() => hours('1.200')).toThrow(/two ways/);
  expect(() => hours('0x10')).toThrow(/not a number/);
});

test('no cell starts a formula, wherever a spreadsheet splits it, and each reads back as it was', () => {
  const cell = fc.string({ unit: fc.constantFrom(...`=+-@';\t\n "a`) });
  const holds = fc.property(cell, (text) => {
    expect(markAsText(text)).not.toMatch(/(^|[;\t\n])[ "]*[=+\-@]/);
    expect(unmark(markAsText(text))).toBe(text);
  });
  fc.assert(holds, { seed: 1, numRuns: 2000 });
});

test.for([
  ['a comma too many', '[\n{"name": "a"},\n]', 'it is not valid JSON, at line 3.'],
  ['a comment', '[\n// Ours\n{"name": "a"}]', 'it is not valid JSON, at line 2.'],
  ['endless nesting', '['.repeat(1e6), 'it is not valid JSON.'],
])('JSON with %s is refused, with the line where there is one', ([, text, message]) => {
  expect(() => readSheet(Buffer.from(text), 'json', 'utf-8')).toThrow(message);
});

test('JSON that is sent as CSV is refused with the cause, however it is laid out', () => {
  for (const indent of [0, 2]) {
    expect(() => read(JSON.stringify([{ name: 'db' }], null, indent))).toThrow(/application\/json/);
  }
});
