import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { simpleParser, type ParsedMail } from 'mailparser';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';
import { afterAll, beforeAll } from 'vitest';
import { openAuthority } from '../../coordinator/access/authority.js';
import { MasterKey } from '../../coordinator/keys/master-key.js';
import type { Rig } from './coordinator-rig.js';
import { until } from './processes.js';
import { startWebhookReceiver } from './webhook-receiver.js';

export const MAIL_LOGIN = { username: 'bkp', password: 'a password for mail' };

/** A real SMTP server on loopback, which wants TLS and a password unless `options` say otherwise. */
export async function startMailbox(rig: Rig, options: SMTPServerOptions = {}) {
  const authority = await openAuthority(rig.context, new MasterKey(rig.masterKey));
  const received: (ParsedMail & { envelope: string[] })[] = [];
  const logins: string[] = [];
  /** The SMTP status with which an address is refused. */
  const refusals = new Map<string, number>();
  const server = new SMTPServer({
    ...(await authority.serverIdentity('localhost')),
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth({ username = '', password }, _session, done) {
      logins.push(username);
      done(password === MAIL_LOGIN.password ? null : new Error('Wrong password'), { user: username });
    },
    onRcptTo({ address }, _session, done) {
      const responseCode = refusals.get(address);
      done(responseCode ? Object.assign(new Error('Refused'), { responseCode }) : null);
    },
    onData(stream, session, done) {
      const envelope = session.envelope.rcptTo.map(({ address }) => address);
      void simpleParser(stream).then((mail) => {
        received.push({ ...mail, envelope });
        done();
      });
    },
    ...options,
  });
  server.on('error', () => undefined);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.server.address() as AddressInfo;
  const to = (address: string) => received.filter(({ envelope }) => envelope.includes(address));
  return {
    settings: { host: '127.0.0.1', port, ca: authority.pem, from: 'bkp@example.com', ...MAIL_LOGIN },
    logins,
    refusals,
    to,
    /** The `count`th message for an address, once it is there. */
    async nth(address: string, count: number) {
      await until(() => to(address).length >= count);
      return to(address)[count - 1]!;
    },
    close: () => new Promise<void>((resolve) => server.close(resolve)),
  };
}

/** A mailbox that the rig's coordinators mail through, and a webhook receiver, for all tests of a file. */
export function useReceivers(rig: Rig) {
  const receivers = {} as {
    mailbox: Awaited<ReturnType<typeof startMailbox>>;
    hooks: Awaited<ReturnType<typeof startWebhookReceiver>>;
  };
  beforeAll(async () => {
    [receivers.mailbox, receivers.hooks] = await Promise.all([startMailbox(rig), startWebhookReceiver()]);
    // Tests empty the outbox themselves, so that nothing is sent between two of their steps.
    await rig.services.courier.close();
    await rig.api.call('PUT', '/api/mail-server', receivers.mailbox.settings);
  });
  afterAll(async () => {
    receivers.hooks.close();
    await receivers.mailbox.close();
  });
  return receivers;
}
