import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Header } from 'tar/header';
import { bytePath, KIB, MIB, type BytePath } from '../../../sdk/index.js';
import { ByteReader } from './byte-reader.js';
import { BLOCK_BYTES, paddingAfter, TAR_TYPES, type TarEntry } from './tar-format.js';

const MAX_RECORD_BYTES = MIB;

export interface ReadEntry extends TarEntry {
  /** Good until the next entry is asked for. */
  data: AsyncIterable<Buffer>;
}

/**
 * The entries of a `.tar.gz`, ours or GNU tar's, with names as bytes, which the library's parser cannot give.
 * No path leads out of the archive's root. The checksums are proven only once the last entry has been read.
 */
export async function* readTarball(path: string): AsyncGenerator<ReadEntry> {
  const file = createReadStream(path, { highWaterMark: MIB });
  // An error also destroys the last stream, and so reaches its reader.
  const tar = pipeline(file, createGunzip({ chunkSize: 256 * KIB }), () => undefined);
  const reader = new ByteReader(tar[Symbol.asyncIterator]() as AsyncIterator<Buffer>);
  try {
    for (let entry = await nextEntry(reader); entry; entry = await nextEntry(reader)) {
      const end = reader.position + entry.size;
      yield { ...entry, data: reader.piecesUntil(end) };
      await reader.skipTo(end + paddingAfter(entry.size));
    }
    if (!(await reader.restIsZeros())) throw new Error('it goes on after its end mark');
  } finally {
    tar.destroy();
  }
}

async function nextEntry(reader: ByteReader): Promise<TarEntry | undefined> {
  const extended = new Map<string, string>();
  for (;;) {
    const block = await reader.take(BLOCK_BYTES);
    const header = new Header(block);
    if (header.nullBlock) return undefined;
    if (!header.cksumValid) throw new Error('an entry’s header is damaged');
    const { type, size = 0 } = header;
    if (!/^NextFileHasLong|ExtendedHeader$/.test(type)) return entryOf(header, block, extended);

    if (size < 0 || size > MAX_RECORD_BYTES) throw new Error('an entry’s name or attributes are too long');
    const record = (await reader.take(size + paddingAfter(size))).subarray(0, size);
    if (type === 'NextFileHasLongPath') extended.set('path', untilNul(record));
    if (type === 'NextFileHasLongLinkpath') extended.set('linkpath', untilNul(record));
    if (type === 'ExtendedHeader') readPax(record.toString('latin1'), extended);
  }
}

function entryOf(header: Header, block: Buffer, extended: Map<string, string>): TarEntry {
  const isUstar = block.toString('latin1', 257, 263) === 'ustar\0';
  const parts = [isUstar ? untilNul(block.subarray(345, 500)) : '', untilNul(block.subarray(0, 100))];
  const name = (extended.get('path') ?? parts.filter((part) => part !== '').join('/')) as BytePath;
  const link = (extended.get('linkpath') ?? untilNul(block.subarray(157, 257))) as BytePath;
  const type = (Object.keys(TAR_TYPES) as TarEntry['type'][]).find((ours) => TAR_TYPES[ours] === header.type);
  if (!type)
    throw new Error(`${bytePath.displayPath(name)} is a ${header.type} entry, which no backup holds`);

  const whole = (key: 'size' | 'uid' | 'gid'): number => {
    const value = Number(extended.get(key) ?? header[key] ?? 0);
    if (Number.isSafeInteger(value) && value >= 0) return value;
    throw new Error(`${bytePath.displayPath(name)} has an impossible ${key}`);
  };
  return {
    path: insideRoot(name),
    type,
    mode: (header.mode ?? 0) & 0o7777,
    uid: whole('uid'),
    gid: whole('gid'),
    mtime: header.mtime ?? new Date(0),
    size: type === 'file' ? whole('size') : 0,
    linkTarget: { file: undefined, dir: undefined, symlink: link, hardlink: link }[type],
  };
}

/** The path without `./` and stray slashes. It is empty for the root. */
export function insideRoot(path: BytePath): BytePath {
  const names = bytePath.namesIn(path).filter((name) => name !== '.');
  if (path.startsWith('/') || !names.every(bytePath.isEntryName))
    throw new Error(`${bytePath.displayPath(path)} leads out of the folder`);
  return names.join('/') as BytePath;
}

/** Each record is `LENGTH key=value\n`, and a value may itself hold line breaks. */
function readPax(records: string, into: Map<string, string>): void {
  for (let start = 0; start < records.length;) {
    const end = start + parseInt(records.slice(start, start + 8));
    const [, key, value] = /^\d+ ([^=]+)=(.*)\n$/s.exec(records.slice(start, end)) ?? [];
    if (key === undefined || value === undefined) throw new Error('an entry’s attributes are damaged');
    if (key.startsWith('GNU.sparse')) throw new Error('it holds a sparse file, which no backup does');
    into.set(key, value);
    start = end;
  }
}

function untilNul(field: Buffer): string {
  return field.toString('latin1').split('\0', 1)[0]!;
}
