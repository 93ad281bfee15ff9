import { isUtf8 } from 'node:buffer';

/**
 * A name or path as the file system has it: one character per byte. Unlike a Buffer it is cheap to
 * copy between threads, works as a map key, and sorts with `<` in the order that trees require.
 */
export type BytePath = string & { readonly bytes: unique symbol };

export const ROOT = '/' as BytePath;

const NOT_ASCII = /[\u0080-\uffff]/;

export function isAscii(text: string): boolean {
  return !NOT_ASCII.test(text);
}

export function fromText(text: string): BytePath {
  return isAscii(text) ? (text as BytePath) : fromBytes(Buffer.from(text));
}

export function fromBytes(bytes: Buffer): BytePath {
  return bytes.toString('latin1') as BytePath;
}

export function toBytes(path: BytePath): Buffer {
  return Buffer.from(path, 'latin1');
}

/** The path as text. Bytes that are not UTF-8 become U+FFFD. */
export function toText(path: BytePath): string {
  return isAscii(path) ? path : toBytes(path).toString();
}

export function isText(path: BytePath): boolean {
  return isAscii(path) || isUtf8(toBytes(path));
}

/** Writes every byte that is not printable ASCII as `\xNN`. */
export function escapeBytes(bytes: string): string {
  return bytes.replace(/[^ -~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** Text that cannot drive a terminal or break a line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (control) => escapeBytes(fromText(control)));
}

/** The path for people to read. Names that are not UTF-8 stay distinct. */
export function displayPath(path: BytePath): string {
  return isText(path) ? printable(toText(path)) : escapeBytes(path);
}

export function childPath(parent: BytePath, name: BytePath): BytePath {
  return (parent === ROOT ? ROOT + name : `${parent}/${name}`) as BytePath;
}

/** The root is its own parent. */
export function parentPath(path: BytePath): BytePath {
  return (path.slice(0, path.lastIndexOf('/')) || ROOT) as BytePath;
}

export function namesIn(path: BytePath): BytePath[] {
  return path.split('/').filter((name) => name !== '') as BytePath[];
}

/** Whether `name` names an entry inside a directory, and nothing else. */
export function isEntryName(name: string): boolean {
  return name !== '' && name !== '.' && name !== '..' && !name.includes('/') && !name.includes('\0');
}
