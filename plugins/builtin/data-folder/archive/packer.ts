// The process that packs one archive. It writes only the `.part` file: naming it is the run's step.
import { open } from 'node:fs/promises';
import { BkpError, loadSystemCalls, messageOf } from '../../../sdk/index.js';
import { errors } from '../errors.js';
import { Target } from '../target.js';
import { FolderWalk } from './folder-walk.js';
import { GzipFile } from './gzip-file.js';
import type { Packed, PackerMessage, PackOrder, PackProgress } from './order.js';
import { TarWriter } from './tar-writer.js';

const REPORT_INTERVAL = 200;
const system = await loadSystemCalls();

const send = (message: PackerMessage): void => void process.send?.(message);

let reported = { phase: '', at: 0 };
function report(progress: PackProgress): void {
  const at = performance.now();
  if (progress.phase === reported.phase && at - reported.at < REPORT_INTERVAL) return;
  reported = { phase: progress.phase, at };
  send({ progress });
}

async function pack(order: PackOrder): Promise<Packed> {
  const file = await open(order.part, 'wx', 0o600);
  const gzip = new GzipFile(file);
  const tar = new TarWriter(gzip, () => report({ phase: 'archiving', files: tar.files, bytes: tar.bytes }));
  const findings = await new FolderWalk(order, tar).run();
  await gzip.finish();
  await file.close();

  report({ phase: 'verifying', files: findings.files, bytes: 0 });
  try {
    const stored = await open(order.part, 'r');
    system.dropCachedPages(stored.fd);
    await gzip.verify(stored, (bytes) => report({ phase: 'verifying', files: findings.files, bytes }));
    await stored.close();
  } catch (error) {
    throw errors.archive_unverified(order.part, messageOf(error));
  }
  return { ...findings, storedBytes: gzip.storedBytes };
}

// The run decides when to stop, and a run that was killed leaves no packer behind.
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => undefined);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', (order: PackOrder) => {
  pack(order).then(
    (packed) => send({ packed }),
    (error: unknown) => {
      // Trouble with the data folder is coded where it happens, so the rest is the target's.
      const { code, message } = error instanceof BkpError ? error : new Target(order).explain(error);
      send({ failure: { code, message } });
    },
  );
});
// The order may have been the run's last act.
if (!process.connected) process.exit(1);
