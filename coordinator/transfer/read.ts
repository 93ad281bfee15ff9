import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import { visit, type JSONVisitor } from 'jsonc-parser';
import { errors } from '../errors.js';
import { fieldNamed, MAX_ROWS, type Row, type Sheet } from './sheet.js';
import { readTable } from './table.js';

/** Reads a file of devices. A byte-order mark overrides `encoding`, as it does in a browser. */
export function readSheet(bytes: Uint8Array, format: 'csv' | 'json', encoding: string): Sheet {
  const text = legacyHookDecode(bytes, encoding);
  const garbled = text.search(/[\0\uFFFD]/);
  if (garbled >= 0) throw errors.import_garbled(text.slice(0, garbled).split('\n').length, encoding);
  if (format === 'json') return readArray(text);
  if (/^\s*\[\s*\{\s*"/.test(text)) {
    throw errors.import_unreadable('it is JSON, which must be sent with "Content-Type: application/json"');
  }
  return readTable(text);
}

function readArray(text: string): Sheet {
  const items = parseJson(text);
  if (!Array.isArray(items)) throw errors.import_unreadable('it must be a JSON array of devices');
  if (items.length > MAX_ROWS) throw errors.import_too_large(MAX_ROWS);

  const ignored = new Set<string>();
  const rows = items.map((item: unknown, position): Row => {
    const row: Row = { row: position + 1, values: {} };
    if (typeof item !== 'object' || item === null) return { ...row, problem: 'it must be an object' };
    for (const [key, value] of Object.entries(item)) {
      const field = fieldNamed(key);
      if (!field) ignored.add(key);
      else if (field in row.values) row.problem = `two of its fields mean ${field}`;
      else row.values[field] = value;
    }
    return row;
  });
  return { rows, ignored: [...ignored] };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message may quote the text, which may hold a secret, and often gives no position.
    throw errors.import_unreadable(`it is not valid JSON${placeOfFault(text)}`);
  }
}

function placeOfFault(text: string): string {
  let place = '';
  const onError: JSONVisitor['onError'] = (_code, _offset, _length, line) => {
    place = `, at line ${line + 1}`;
    throw new SyntaxError(place);
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {
    // It stops at the first fault, or where nesting is too deep to follow.
  }
  return place;
}
