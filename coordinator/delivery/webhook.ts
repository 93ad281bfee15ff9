import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import { useAgent } from 'request-filtering-agent';
import { SECOND } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';

const TIME_LIMIT = 15 * SECOND;

export interface Call {
  url: URL;
  key: Buffer;
  id: string;
  time: Date;
  body: string;
  /**
   * For a customer's URL, whose address must be public or in one of these ranges. It is checked as the connection
   * is made, so no DNS answer gets around it.
   */
  publicOr: string[] | undefined;
}

/** Posts a body that is signed as Standard Webhooks has it. Gives what went wrong, or null. */
export async function callWebhook({ url, key, id, time, body, publicOr }: Call): Promise<string | null> {
  const timestamp = Math.floor(time.getTime() / SECOND);
  const timeout = AbortSignal.timeout(TIME_LIMIT);
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
    method: 'POST',
    agent: publicOr
      ? useAgent(url.href, { allowIPAddressList: publicOr, filter: (address) => !isOwn(address, publicOr) })
      : false,
    signal: timeout,
    headers: {
      'content-type': 'application/json',
      'user-agent': 'bkp',
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`,
    },
  });
  // `once` reports the first failure. A later one, as the connection is dropped, must not crash us.
  request.on('error', () => undefined).end(body);
  try {
    const [{ statusCode = 0 }] = (await once(request, 'response')) as [IncomingMessage];
    if (statusCode >= 200 && statusCode < 300) return null;
    return `It answered ${statusCode}${statusCode >= 300 && statusCode < 400 ? ', and redirects are not followed' : ''}.`;
  } catch (error) {
    return timeout.aborted
      ? `It did not answer within ${TIME_LIMIT / SECOND} seconds.`
      : explain(error, publicOr !== undefined);
  } finally {
    request.destroy();
  }
}

/** A public address, or one in an allowed range, can be the coordinator's. Only naming it alone allows that. */
function isOwn(address: string, allowed: string[]): boolean {
  if ([address, `${address}/32`, `${address}/128`].some((alone) => allowed.includes(alone))) return false;
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  return ipaddr.parse(address).range() === 'loopback' || own.some((each) => each.address === address);
}

function explain(error: unknown, publicOnly: boolean): string {
  const { code } = error as NodeJS.ErrnoException;
  // The guard's errors have no code. One answer for both, so that a customer cannot probe for internal names.
  if (publicOnly && [undefined, 'ENOTFOUND', 'EAI_AGAIN'].includes(code))
    return "Its host has no public address, which a customer's webhook needs.";
  return `It could not be reached: ${messageOf(error) || code}.`;
}
