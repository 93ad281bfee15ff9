import { execFile } from 'node:child_process';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { BkpError, bytePath, hasCode, messageOf, MIB } from '../../../sdk/index.js';
import { parseJson } from '../archive/json-files.js';
import { manifestSchema, type Manifest } from '../archive/manifest.js';
import { readTarball, type ReadEntry } from '../archive/tar-reader.js';
import { errors } from '../errors.js';
import { manifestName } from '../names.js';
import { Staging } from './staging.js';

const MAX_MANIFEST_BYTES = 8 * MIB;

export interface Unpacked {
  files: number;
  bytes: number;
  /** When the backup was made, if its manifest says. */
  time: string | null;
  warnings: string[];
}

export interface UnpackOptions {
  prefix: string;
  /** The folder's own owner and mode, where the archive does not give them. */
  fallbackRoot?: Manifest['root'];
  signal: AbortSignal;
}

/** Unpacks into an empty folder. It throws unless the checksums hold and the entries are those that the manifest counts. */
export async function unpack(
  archive: string,
  folder: string,
  { prefix, fallbackRoot, signal }: UnpackOptions,
): Promise<Unpacked> {
  const staging = new Staging(folder);
  const seen = { entries: 0, files: 0, bytes: 0 };
  let root = fallbackRoot;
  let manifest: Manifest | undefined;
  try {
    for await (const entry of readTarball(archive)) {
      signal.throwIfAborted();
      if (entry.path === '' && entry.type === 'dir') {
        root = entry;
      } else if (entry.path === manifestName(prefix) && entry.size <= MAX_MANIFEST_BYTES) {
        const content = await buffer(entry.data);
        manifest = manifestSchema.safeParse(parseJson(content)).data;
        await add(staging, { ...entry, data: Readable.from([content]) });
      } else {
        await add(staging, entry);
        seen.entries++;
        seen.files += entry.type === 'file' ? 1 : 0;
        seen.bytes += entry.size;
      }
    }
    if (manifest && (manifest.entries !== seen.entries || manifest.bytes !== seen.bytes))
      throw new Error(
        `it holds ${seen.entries} entries of ${seen.bytes} bytes, but was made with ${manifest.entries} of ${manifest.bytes}`,
      );
    if (!manifest && seen.entries === 0) throw new Error('it holds nothing');
    await staging.finish();
    root = manifest?.root ?? root;
    if (root) await staging.setRoot(root);
  } catch (error) {
    throw error instanceof BkpError ? error : errors.archive_unusable(archive, causeOf(error));
  } finally {
    staging.close();
  }

  const warnings = [];
  if (!manifest)
    warnings.push(
      `The archive has no ${manifestName(prefix)} that this release reads. Is it a backup of this application?`,
    );
  if (staging.disowned > 0)
    warnings.push(
      `${staging.disowned} entries could not be given their owner. Restore as root to keep owners.`,
    );
  return { files: seen.files, bytes: seen.bytes, time: manifest?.time ?? null, warnings };
}

async function add(staging: Staging, entry: ReadEntry): Promise<void> {
  await staging.add(entry).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST', 'ENOTDIR', 'EISDIR')) throw error;
    throw new Error(`${bytePath.displayPath(entry.path)} collides with another entry`, { cause: error });
  });
}

function causeOf(error: unknown): string {
  if (hasCode(error, 'Z_BUF_ERROR')) return 'it is cut short';
  if (hasCode(error, 'Z_DATA_ERROR')) return `it is damaged, or no gzip file (${messageOf(error)})`;
  return messageOf(error).replace(/\/proc\/self\/fd\/\d+\//g, '');
}

/** Unpacked folders may be read-only, or hold names that are not text. */
export async function removeUnpacked(folder: string): Promise<void> {
  await promisify(execFile)('sh', ['-c', 'chmod -R u+rwX "$0"; rm -rf "$0"', folder]);
}
