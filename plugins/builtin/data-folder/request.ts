import { readFile } from 'node:fs/promises';
import { BkpError, messageOf, MIB } from '../../sdk/index.js';
import { errors } from './errors.js';

export interface Request {
  url: string;
  tokenFile?: string;
  /** Sent as JSON in a POST. Without one, the request is a GET. */
  body?: unknown;
  /** In milliseconds, for the whole exchange. */
  timeout: number;
  maxBytes?: number;
  signal?: AbortSignal;
}

/** Gives the body of a 2xx answer. Redirects are refusals, so that a token goes only where it was meant to. */
export async function request({
  url,
  tokenFile,
  body,
  timeout,
  maxBytes = 16 * MIB,
  signal,
}: Request): Promise<Buffer> {
  // Paths and queries can hold secrets, as a ping URL's does.
  const address = new URL(url).origin;
  const headers = new Headers(body === undefined ? {} : { 'content-type': 'application/json' });
  if (tokenFile) headers.set('authorization', `Bearer ${await readToken(tokenFile)}`);
  const deadline = AbortSignal.timeout(Math.ceil(timeout));
  try {
    const response = await fetch(url, {
      method: body === undefined ? 'GET' : 'POST',
      body: JSON.stringify(body),
      headers,
      redirect: 'manual',
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
    if (!response.ok) {
      await response.body?.cancel();
      throw errors.request_refused(address, response.status);
    }
    const pieces: Uint8Array[] = [];
    let length = 0;
    for await (const piece of (response.body ?? []) as AsyncIterable<Uint8Array>) {
      length += piece.length;
      if (length > maxBytes) throw errors.answer_too_large(address, maxBytes / MIB);
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof BkpError) throw error;
    if (deadline.aborted) throw errors.answer_late(address);
    const cause = (error as Error).cause ?? error;
    throw errors.no_answer(address, (cause as NodeJS.ErrnoException).code ?? messageOf(cause));
  }
}

/** Read for each request, so that a new token needs no restart. */
async function readToken(path: string): Promise<string> {
  const content = await readFile(path, 'utf8').catch((error: unknown) => {
    throw errors.token_unreadable(path, messageOf(error));
  });
  const token = content.trim();
  if (!/^[ -~]{1,8192}$/.test(token)) throw errors.token_unreadable(path, 'it must hold one line of ASCII');
  return token;
}
