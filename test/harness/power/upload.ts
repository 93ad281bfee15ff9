// A program: serves a folder as a coordinator does, uploads to it side by side, and prints each answer.
import { randomBytes } from 'node:crypto';
import { pino } from 'pino';
import { openFleetFolder } from '../../../coordinator/storage/folder.js';
import { MINUTE, systemClock } from '../../../shared/clock.js';
import { hasCode } from '../../../shared/coded-error.js';
import { retry } from '../../../shared/retry.js';
import { checksumsOf } from '../../../shared/storage/checksums.js';
import { SignedUrlClient } from '../../../shared/storage/signed-client.js';

const [url, ...keys] = process.argv.slice(2);
const tls = JSON.parse(process.env.TLS!) as { key: string; cert: string };
const fleet = await openFleetFolder({
  url,
  publicHost: '127.0.0.1',
  bindHost: '127.0.0.1',
  port: 0,
  tls,
  signingKey: randomBytes(32),
  clock: systemClock,
  log: pino({ level: 'silent' }),
});
const client = new SignedUrlClient(tls.cert);

await Promise.all(
  keys.map(async (key) => {
    const data = Buffer.from(key);
    const signed = await fleet.signPut(key, checksumsOf(data), undefined);
    // As an agent does. Of two uploads of one pack at once, the older is cut off.
    await retry(() => client.put(key, signed, data), { patience: MINUTE }).then(
      () => console.log(`${key} is stored`),
      (error: unknown) => {
        if (!hasCode(error, 'object_exists')) throw error;
        console.log(`${key} is stored already`);
      },
    );
  }),
);
client.close();
await fleet.close();
