import { createTransport, type Attachment, type NodemailerError } from 'nodemailer';
import { SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import type { MasterKey } from '../keys/master-key.js';
import type { Outcome } from './outbox.js';

export const MAIL_SECURITIES = ['starttls', 'tls', 'none'] as const;
export const PASSWORD_NAME = "mail server's password";

const CONNECT_LIMIT = 15 * SECOND;
const SILENCE_LIMIT = 60 * SECOND;

/** The one SMTP server that all mail goes through. */
export interface MailServer {
  host: string;
  port: number;
  /** `starttls` fails where the server does not offer it. */
  security: (typeof MAIL_SECURITIES)[number];
  /** A private authority's certificate, in place of the usual ones. */
  ca: string | null;
  username: string | null;
  encrypted_password: string | null;
  from: string;
}

export interface Mail {
  id: string;
  to: string[];
  subject: string;
  text: string;
  html: string;
  attachments?: Attachment[];
}

/** Fails if the server cannot be used at all. What it says of single recipients is in the outcome. */
export async function sendMail(
  server: MailServer,
  masterKey: MasterKey,
  { id, ...mail }: Mail,
): Promise<Outcome> {
  const { host, port, security, ca, username: user, encrypted_password: password, from } = server;
  const transport = createTransport({
    host,
    port,
    secure: security === 'tls',
    requireTLS: security === 'starttls',
    ignoreTLS: security === 'none',
    tls: ca === null ? undefined : { ca },
    auth:
      user === null || password === null
        ? undefined
        : { user, pass: masterKey.decrypt(PASSWORD_NAME, password).toString() },
    dnsTimeout: CONNECT_LIMIT,
    connectionTimeout: CONNECT_LIMIT,
    greetingTimeout: CONNECT_LIMIT,
    socketTimeout: SILENCE_LIMIT,
    disableFileAccess: true,
    disableUrlAccess: true,
  });
  try {
    const { rejectedErrors = [] } = await transport.sendMail({
      ...mail,
      from: { name: 'bkp', address: from },
      // The same at each attempt, so that a mailbox can drop a repeat.
      messageId: `<${id}@${from.split('@')[1]}>`,
      headers: { 'Auto-Submitted': 'auto-generated' },
    });
    return outcomeOf(mail.to, rejectedErrors);
  } catch (error) {
    const { rejectedErrors } = error as NodemailerError;
    if (rejectedErrors?.length) return outcomeOf(mail.to, rejectedErrors);
    throw error;
  } finally {
    transport.close();
  }
}

function outcomeOf(recipients: string[], refusals: NodemailerError[]): Outcome {
  const refused = new Set(refusals.map(({ recipient }) => recipient?.toLowerCase()));
  const reasons = refusals.map(
    (refusal) => `${refusal.recipient} (${refusal.responseCode ?? messageOf(refusal)})`,
  );
  return {
    reached: recipients.filter((recipient) => !refused.has(recipient.toLowerCase())),
    problem: refusals.length > 0 ? `The mail server refused ${reasons.join(', ')}.` : null,
    final: refusals.every(({ responseCode = 0 }) => responseCode >= 500),
  };
}
