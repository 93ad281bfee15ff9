import { Header, type HeaderData } from 'tar/header';
import { fromText, isText, ROOT, toBytes, type BytePath } from '../filesystem/byte-path.js';
import type { EntryType } from '../filesystem/entry.js';
import { splitDevice } from '../filesystem/system.js';
import { parseTimestamp } from '../filesystem/timestamp.js';
import type { BlobReader } from '../repository/blob-reader.js';
import type { Id } from '../repository/layout.js';
import { hardLinkKey, type TreeNode } from '../repository/node.js';
import { contentLength, readParts, type Part } from './content.js';
import { walkTree } from './walk.js';

const BLOCK_BYTES = 512;

/** tar has no way to hold a socket. */
const TAR_TYPES: Record<EntryType, HeaderData['type']> = {
  file: 'File',
  dir: 'Directory',
  symlink: 'SymbolicLink',
  dev: 'BlockDevice',
  chardev: 'CharacterDevice',
  fifo: 'FIFO',
  socket: undefined,
};

/** The directory at `path` as a POSIX tar stream, with paths that lack the leading slash. */
export function tarballOf(
  reader: BlobReader,
  path: BytePath,
  tree: Id,
  directory?: TreeNode,
): AsyncGenerator<Buffer> {
  return readParts(reader, entriesOf(reader, path, tree, directory));
}

async function* entriesOf(
  reader: BlobReader,
  path: BytePath,
  tree: Id,
  directory?: TreeNode,
): AsyncGenerator<Part[]> {
  const firstLinks = new Map<string, BytePath>();
  if (directory && path !== ROOT) yield [headersFor(path, directory, 0)];
  for await (const entry of walkTree(reader, tree, { from: path, readAhead: true })) {
    const { node } = entry;
    if (TAR_TYPES[node.type] === undefined) continue;
    const key = hardLinkKey(node);
    const firstLink = key === undefined ? undefined : firstLinks.get(key);
    if (firstLink !== undefined) {
      yield [headersFor(entry.path, node, 0, firstLink)];
      continue;
    }
    if (key !== undefined) firstLinks.set(key, entry.path);
    const size = await contentLength(reader, node.content);
    yield [headersFor(entry.path, node, size), ...node.content, padding(size)];
  }
  yield [Buffer.alloc(2 * BLOCK_BYTES)];
}

/** The library's headers hold text only, so names, exact times and attributes go in a pax record first. */
function headersFor(path: BytePath, node: TreeNode, size: number, hardLinkTo?: BytePath): Buffer {
  const name = (path.slice(1) + (node.type === 'dir' ? '/' : '')) as BytePath;
  const link = (hardLinkTo?.slice(1) as BytePath | undefined) ?? node.linkTarget;
  const { seconds, nanoseconds } = parseTimestamp(node.mtime);
  const records = [paxRecord('path', name), paxRecord('mtime', decimalTime(seconds, nanoseconds))];
  if (link !== undefined) records.push(paxRecord('linkpath', link));
  if (!isText(name) || (link !== undefined && !isText(link)))
    records.unshift(paxRecord('hdrcharset', 'BINARY'));
  if (node.user) records.push(paxRecord('uname', fromText(node.user)));
  if (node.group) records.push(paxRecord('gname', fromText(node.group)));
  for (const attribute of node.attributes) {
    const key = attribute.name.replaceAll('%', '%25').replaceAll('=', '%3D');
    records.push(paxRecord(`SCHILY.xattr.${key}`, Buffer.from(attribute.value, 'base64').toString('latin1')));
  }
  const pax = toBytes(records.join('') as BytePath);
  const { major, minor } = splitDevice(node.device);
  const shortName = (text: string): string => text.slice(-99).replace(/[^ -~]/g, '_');
  return Buffer.concat([
    headerBlock({ path: 'PaxHeader', type: 'ExtendedHeader', mode: 0o644, size: pax.length }),
    pax,
    padding(pax.length),
    headerBlock({
      path: shortName(name),
      linkpath: link && shortName(link),
      type: hardLinkTo === undefined ? TAR_TYPES[node.type] : 'Link',
      mode: node.mode,
      uid: node.uid,
      gid: node.gid,
      size,
      mtime: new Date(Math.max(seconds, 0) * 1000),
      devmaj: major,
      devmin: minor,
    }),
  ]);
}

function headerBlock(fields: HeaderData): Buffer {
  const block = Buffer.alloc(BLOCK_BYTES);
  new Header(fields).encode(block);
  return block;
}

/** A record starts with its own length, digits included. */
function paxRecord(key: string, bytes: string): string {
  const body = ` ${key}=${bytes}\n`;
  return `${body.length + String(body.length + String(body.length).length).length}${body}`;
}

function decimalTime(seconds: number, nanoseconds: number): string {
  const total = BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds);
  const digits = String(total < 0n ? -total : total).padStart(10, '0');
  return `${total < 0n ? '-' : ''}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

function padding(length: number): Buffer {
  return Buffer.alloc((BLOCK_BYTES - (length % BLOCK_BYTES)) % BLOCK_BYTES);
}
