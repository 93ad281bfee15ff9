import { Header, type HeaderData } from 'tar/header';
import { bytePath, type BytePath } from '../../../sdk/index.js';

export const BLOCK_BYTES = 512;
export const END_OF_ARCHIVE = Buffer.alloc(2 * BLOCK_BYTES);
const NAME_FIELD_BYTES = 100;

export interface TarEntry {
  /** Relative, with no slash at either end. */
  path: BytePath;
  type: 'file' | 'dir' | 'symlink' | 'hardlink';
  mode: number;
  uid: number;
  gid: number;
  mtime: Date;
  size: number;
  linkTarget?: BytePath;
}

export const TAR_TYPES = {
  file: 'File',
  dir: 'Directory',
  symlink: 'SymbolicLink',
  hardlink: 'Link',
} as const;

export function paddingAfter(size: number): number {
  return -size & (BLOCK_BYTES - 1);
}

/** The blocks that come before an entry's content. */
export function headerBlocks({ path, type, linkTarget, ...fields }: TarEntry): Buffer[] {
  const blocks: Buffer[] = [];
  // The library takes only text. GNU's long-name records are raw bytes, which no tar converts by locale.
  const fit = (name: string, record: HeaderData['type']): string => {
    if (name.length < NAME_FIELD_BYTES && bytePath.isAscii(name)) return name;
    const size = name.length + 1;
    const content = Buffer.alloc(size + paddingAfter(size));
    content.write(name, 'latin1');
    blocks.push(encode({ path: '././@LongLink', type: record, mode: 0o644, size }), content);
    return name.slice(1 - NAME_FIELD_BYTES).replace(/[^ -~]/g, '_');
  };
  const header = encode({
    ...fields,
    type: TAR_TYPES[type],
    mtime: new Date(Math.max(0, fields.mtime.getTime())),
    linkpath: linkTarget && fit(linkTarget, 'NextFileHasLongLinkpath'),
    path: fit(type === 'dir' ? `${path}/` : path, 'NextFileHasLongPath'),
  });
  return [...blocks, header];
}

function encode(fields: HeaderData): Buffer {
  const header = new Header(fields);
  header.encode();
  return header.block!;
}
