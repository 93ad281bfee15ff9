import { X509Certificate } from 'node:crypto';
import { z } from 'zod';
import { readSingleton, writeSingleton } from '../../database/singletons.js';
import { MAIL_SECURITIES, PASSWORD_NAME, type MailServer } from '../../delivery/mail-server.js';
import { errors } from '../../errors.js';
import type { Services } from '../../services.js';
import { hostField } from '../../settings.js';
import { emailField, route } from '../route.js';

const USUAL_PORTS = { starttls: 587, tls: 465, none: 25 };

function isCertificate(text: string): boolean {
  try {
    return new X509Certificate(text).raw.length > 0 && !text.includes('PRIVATE KEY');
  } catch {
    return false;
  }
}

const serverFields = z.strictObject({
  host: hostField,
  port: z.int().min(1).max(65535).optional().describe('By default 587, 465 or 25, after `security`'),
  security: z.enum(MAIL_SECURITIES).default('starttls').describe('`none` cannot be used with a password'),
  ca: z.string().max(65_536).refine(isCertificate, 'must be a certificate in PEM, without its key').nullish(),
  username: z.string().min(1).max(500).nullish(),
  password: z
    .string()
    .min(1)
    .max(2000)
    .optional()
    .describe('Left out, it stays, unless the server or the user changes'),
  from: emailField,
});

const serverView = z.object({
  server: z
    .object({
      host: z.string(),
      port: z.int(),
      security: z.enum(MAIL_SECURITIES),
      ca: z.string().nullable(),
      username: z.string().nullable(),
      from: z.string(),
    })
    .nullable(),
});

async function serverFrom(
  { db, masterKey }: Services,
  fields: z.output<typeof serverFields>,
): Promise<MailServer> {
  const { host, security, port = USUAL_PORTS[security], ca = null, username = null, password, from } = fields;
  const server = { host, port, security, ca, username, from, encrypted_password: null };
  if (username === null) {
    if (password !== undefined) throw errors.invalid_request('username: is needed beside a password');
    return server;
  }
  if (security === 'none') throw errors.invalid_request('security: a password is sent over TLS only');
  if (password !== undefined)
    return { ...server, encrypted_password: masterKey.encrypt(PASSWORD_NAME, Buffer.from(password)) };

  // Else whoever may change the server could have the password sent to one of their own.
  const before = await readSingleton(db, 'mail_server');
  if (before?.host !== host || before.port !== port || before.ca !== ca || before.username !== username)
    throw errors.invalid_request('password: is needed for a new server or user');
  return { ...server, encrypted_password: before.encrypted_password };
}

const access = { path: '/api/mail-server', permission: 'tenant:manage', reach: 'platform' } as const;

export const mailServerRoutes = [
  route({
    method: 'GET',
    summary: 'Show the SMTP server that alerts and reports are mailed through, without its password',
    ...access,
    result: serverView,
    handle: async ({ db }) => ({ server: (await readSingleton(db, 'mail_server')) ?? null }),
  }),
  route({
    method: 'PUT',
    summary: 'Set the SMTP server. Mail that waits is tried again at once',
    ...access,
    body: serverFields,
    result: serverView,
    async handle(services, { body }) {
      const { db, clock } = services;
      const server = await serverFrom(services, body);
      await writeSingleton(db, 'mail_server', server);
      await db.deliveries.updateMany(
        { transport: 'email', state: 'pending' },
        { $set: { due_at: clock.now() } },
      );
      return { server };
    },
  }),
  route({
    method: 'DELETE',
    summary: 'Forget the SMTP server. Mail waits until there is another',
    ...access,
    status: 204,
    result: z.void(),
    handle: async ({ db }) => void (await db.singletons.deleteOne({ _id: 'mail_server' })),
  }),
];
