import { randomBytes } from 'node:crypto';
import type { Destination } from '../delivery/destination.js';
import type { MasterKey } from '../keys/master-key.js';

interface Listener extends Destination {
  /** The last pass that had news for it. */
  news_in: number;
  /** The last pass whose news is in a message. Null at first, so that it starts with all that is open. */
  told_up_to: number | null;
  told_at?: Date;
}

export interface EmailChannel extends Listener {
  transport: 'email';
  recipients: string[];
}

export interface WebhookChannel extends Listener {
  transport: 'webhook';
  /** All of the URL that is shown, since its path and query are often a secret. */
  origin: string;
  encrypted_url: string;
  encrypted_key: string;
}

/** Where alerts go. A customer's channel hears of that customer only, and the platform's of everything. */
export type Channel = EmailChannel | WebhookChannel;

export function sealUrl(
  masterKey: MasterKey,
  id: string,
  url: string,
): Pick<WebhookChannel, 'origin' | 'encrypted_url'> {
  return {
    origin: new URL(url).origin,
    encrypted_url: masterKey.encrypt(`URL of channel ${id}`, Buffer.from(url)),
  };
}

/** A new signing key, and the form in which receivers' libraries take it. */
export function makeSigningKey(masterKey: MasterKey, id: string): { encrypted_key: string; secret: string } {
  const key = randomBytes(32);
  return {
    encrypted_key: masterKey.encrypt(`key of channel ${id}`, key),
    secret: `whsec_${key.toString('base64')}`,
  };
}

export function unseal(
  masterKey: MasterKey,
  { _id, encrypted_url, encrypted_key }: WebhookChannel,
): { url: URL; key: Buffer } {
  return {
    url: new URL(masterKey.decrypt(`URL of channel ${_id}`, encrypted_url).toString()),
    key: masterKey.decrypt(`key of channel ${_id}`, encrypted_key),
  };
}
