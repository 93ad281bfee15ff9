import { readFile } from 'node:fs/promises';
import * as http from 'node:http';
import * as https from 'node:https';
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
  const headers = {
    ...(body !== undefined && { 'content-type': 'application/json' }),
    ...(tokenFile && { authorization: `Bearer ${await readToken(tokenFile)}` }),
  };
  const deadline = AbortSignal.timeout(Math.ceil(timeout));
  try {
    const response = await send(new URL(url), JSON.stringify(body), {
      method: body === undefined ? 'GET' : 'POST',
      headers,
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
    const { statusCode = 0 } = response;
    if (statusCode < 200 || statusCode >= 300) {
      response.destroy();
      throw errors.request_refused(address, statusCode);
    }
    const pieces: Buffer[] = [];
    let length = 0;
    for await (const piece of response as AsyncIterable<Buffer>) {
      length += piece.length;
      if (length > maxBytes) throw errors.answer_too_large(address, maxBytes / MIB);
      pieces.push(piece);
    }
    return Buffer.concat(pieces);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof BkpError) throw error;
    if (deadline.aborted) throw errors.answer_late(address);
    throw errors.no_answer(address, (error as NodeJS.ErrnoException).code ?? messageOf(error));
  }
}

/**
 * Not `fetch`, which refuses ports such as 6000, so that a worker there would pass for unreachable.
 * So would one that has closed a kept connection, which is why each request has its own.
 */
function send(
  url: URL,
  body: string | undefined,
  options: http.RequestOptions,
): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const client = url.protocol === 'https:' ? https : http;
    client
      .request(url, { ...options, agent: false }, resolve)
      .on('error', reject)
      .end(body);
  });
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
