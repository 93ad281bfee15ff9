// Plumbing for sources that dump databases and load them again.
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { z } from 'zod';
import type { NamedStream } from '../../shared/backup/sources.js';
import { catalogue, messageOf } from '../../shared/coded-error.js';
import type { RestoreContext } from './context.js';
import type { Step } from './plugin.js';

const MANIFEST = 'manifest.json';
const manifestSchema = z.object({
  version: z.literal(1),
  databases: z.array(z.string()),
  /** Whether the dump shows one moment. */
  consistent: z.boolean(),
});

export type DumpManifest = Omit<z.infer<typeof manifestSchema>, 'version'>;

export const dumpErrors = catalogue(
  {
    no_databases: () => 'The server has no databases to back up.',
    database_missing: (name: string) =>
      `The server has no database ${JSON.stringify(name)} that this user can open.`,
    database_not_empty: (name: string) =>
      `The database ${JSON.stringify(name)} is not empty. Restore with overwrite to replace it.`,
    database_not_in_source: (name: string) =>
      `The snapshot holds the database ${JSON.stringify(name)}, which this source does not name. Add it, or restore to files.`,
    manifest_unknown: () =>
      `The snapshot's ${MANIFEST} is not one that this release reads. Restore to files instead.`,
    partly_restored: (cause: string) =>
      `The databases may be partly restored. Remove the cause, and restore again with overwrite. ${cause}`,
  },
  { permanent: true },
);

/** Spread this into a config schema, and give `dumpTimeouts` as the plugin's `timeouts`. */
export const dumpTimeoutConfig = {
  timeout_seconds: z
    .int()
    .min(1)
    .max(604_800)
    .default(86_400)
    .describe('How long a backup or a restore may take'),
};

export function dumpTimeouts(config: { timeout_seconds: number }): Partial<Record<Step, number>> {
  return { archive: config.timeout_seconds, restore: config.timeout_seconds };
}

/** Says which databases a dump holds. `describe` is called when the streams before this one have been read. */
export function manifestStream(describe: () => DumpManifest | Promise<DumpManifest>): NamedStream {
  async function* data(): AsyncGenerator<Buffer> {
    yield Buffer.from(`${JSON.stringify({ version: 1, ...(await describe()) })}\n`);
  }
  return { name: MANIFEST, data: data() };
}

/** Refuses a snapshot with a database outside `named`, the source's own, since a restore would replace it. */
export async function readManifest(
  { snapshot }: RestoreContext<unknown>,
  named: string[] | undefined,
): Promise<DumpManifest> {
  const { data: manifest } = manifestSchema.safeParse(await json(await snapshot.open(MANIFEST)));
  if (!manifest) throw dumpErrors.manifest_unknown();
  const foreign = named && manifest.databases.find((name) => !named.includes(name));
  if (foreign !== undefined) throw dumpErrors.database_not_in_source(foreign);
  return manifest;
}

/**
 * For a load that cannot be rolled back. Reads the stream to its end before `load` gets it, so that
 * a damaged snapshot costs no data, and says what state a failure leaves.
 */
export async function loadIrreversibly(
  { snapshot, signal }: RestoreContext<unknown>,
  name: string,
  load: (data: AsyncIterable<Buffer>) => Promise<void>,
): Promise<void> {
  await finished(Readable.from(await snapshot.open(name)).resume());
  signal.throwIfAborted();
  await load(await snapshot.open(name)).catch((error: unknown) => {
    throw dumpErrors.partly_restored(messageOf(error));
  });
}
