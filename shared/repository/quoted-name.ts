import { escapeBytes, fromText, isText, toText, type BytePath } from '../filesystem/byte-path.js';

const NEEDS_QUOTING = /[^ !#-[\]-~]/;

/** A name is quoted as a Go string, which can hold any byte, and then as a JSON one. */
export function quoteName(name: BytePath): string {
  if (!NEEDS_QUOTING.test(name)) return `"${name}"`;
  const escaped = name.replace(/["\\]/g, '\\$&') as BytePath;
  return JSON.stringify(isText(name) ? toText(escaped).replaceAll('\n', '\\n') : escapeBytes(escaped));
}

const GO_ESCAPE = /\\(?:x([\da-fA-F]{2})|([0-3][0-7]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|(.?))/gs;
const GO_LETTERS: Record<string, string> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '"': '"',
  '\\': '\\',
};

/** Takes the name as it is once the JSON has been parsed. */
export function unquoteName(quoted: string): BytePath {
  if (!NEEDS_QUOTING.test(quoted)) return quoted as BytePath;
  const unescape = (
    _: string,
    hex?: string,
    octal?: string,
    short?: string,
    long?: string,
    letter = '',
  ): string => {
    if (hex) return String.fromCharCode(parseInt(hex, 16));
    if (octal) return String.fromCharCode(parseInt(octal, 8));
    const codePoint = short ?? long;
    if (codePoint) return fromText(String.fromCodePoint(parseInt(codePoint, 16)));
    const control = GO_LETTERS[letter];
    if (control === undefined) throw new Error('it has a malformed name');
    return control;
  };
  return fromText(quoted).replace(GO_ESCAPE, unescape) as BytePath;
}
