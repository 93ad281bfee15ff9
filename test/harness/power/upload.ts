// A program: serves a folder as a coordinator does, uploads to it side by side, and prints each answer.
import { randomBytes } from 'node:crypto';
import { pino } from 'pino';
import { openFleetFolder } from '../../../coordinator/storage/folder.js';
import { systemClock } from '../../../shared/clock.js';
import { hasCode } from '../../../shared/coded-error.js';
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
    await client.put(key, await fleet.signPut(key, checksumsOf(data), undefined), data).then(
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
