import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { z } from 'zod';
import type { snapshotDamageView, VerificationView } from '../api/routes/verification.js';
import { POLL_INTERVAL } from './client.js';
import { apiCommand, warn, type Session } from './session.js';

type Listed = { id: string } & z.infer<typeof snapshotDamageView>;

export function addVerifyCommand(program: Command): void {
  apiCommand(program, 'verify <device>', "read all of a device's backups, and fail on damage", verify);
}

async function verify(session: Session, _: unknown, reference: string): Promise<void> {
  const { api } = session;
  const { id, name } = await session.device(reference);
  let found = await api.call<VerificationView>('POST', session.route(`devices/${id}/verify`));
  while (found.asked) {
    await sleep(POLL_INTERVAL);
    found = await api.call('GET', session.route(`devices/${id}/verification`));
  }
  if (found.problem ?? found.damage) process.exitCode = 1;
  if (found.problem) {
    session.print(found, []);
    return warn(`${name} could not be verified: ${found.problem}`);
  }

  const listed = found.damage ? await api.list<Listed>(session.route(`devices/${id}/snapshots`)) : [];
  const hit = listed.filter(({ damage }) => damage);
  session.print({ ...found, snapshots: hit }, [
    found.damage
      ? `The backups of ${name} are damaged. A new backup heals what the device still has.`
      : `Read all backups of ${name}, and rebuilt ${found.last_drill?.files} files. Nothing is lost.`,
    ...found.faults.flatMap(({ message, harmless }) => (harmless ? [] : [message])),
    ...hit.flatMap(({ id, restorable, damage }) =>
      restorable
        ? [`Snapshot ${id.slice(0, 8)} has lost ${damage?.files} of its files:`].concat(
            damage?.paths?.map((path) => `  ${path}`) ?? [],
          )
        : [`Snapshot ${id.slice(0, 8)} cannot be opened.`],
    ),
  ]);
}
