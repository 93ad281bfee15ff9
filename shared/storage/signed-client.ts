import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { addAbortSignal, Readable } from 'node:stream';
import { MINUTE, SECOND } from '../clock.js';
import { BkpError, messageOf } from '../coded-error.js';
import { TunnelingAgent } from '../network/tunnel.js';
import { storageErrors } from './errors.js';
import { Forwarding } from './forwarding.js';
import { cutToRange, explainRefusal, notTheServer, rangeHeader, readBody } from './http.js';
import { COORDINATOR_SIGNATURE, type SignedRequest } from './signed-request.js';
import type { ByteRange } from './storage.js';
import { Wire } from './wire.js';

type Target = Pick<SignedRequest, 'url' | 'headers'>;

interface Upload {
  data: Uint8Array;
  signal?: AbortSignal;
}

const SILENCE_LIMIT = 2 * MINUTE;
/** Some proxies never answer `Expect: 100-continue`. */
const CONTINUE_WAIT = SECOND;

/** Uses signed URLs, be they a bucket's or the coordinator's. Makes one attempt per call. */
export class SignedUrlClient {
  private readonly plain = new http.Agent({ keepAlive: true });
  private readonly publicTls = new TunnelingAgent({ keepAlive: true });
  private readonly coordinatorTls: https.Agent;

  constructor(
    coordinatorCa: string,
    private readonly signal?: AbortSignal,
    private readonly wire: Wire = new Wire(),
  ) {
    this.coordinatorTls = new TunnelingAgent({ keepAlive: true, ca: coordinatorCa });
  }

  async get(key: string, { url, headers }: Target, range?: ByteRange): Promise<Buffer> {
    const target = { url, headers: range ? { ...headers, range: rangeHeader(range) } : headers };
    return cutToRange(key, await this.exchange(key, target), range);
  }

  async put(key: string, { url, headers }: Target, data: Uint8Array, signal?: AbortSignal): Promise<void> {
    // A server that refuses while we are still sending resets the connection, and its reason is lost.
    const asking = { 'content-length': String(data.length), ...headers, expect: '100-continue' };
    await this.exchange(key, { url, headers: asking }, { data, signal });
  }

  close(): void {
    for (const agent of [this.plain, this.publicTls, this.coordinatorTls]) agent.destroy();
  }

  private async exchange(key: string, target: Target, upload?: Upload): Promise<Buffer> {
    const url = new URL(target.url);
    try {
      const response = await this.ask(url, target.headers, upload);
      const status = response.statusCode ?? 0;
      if (status === (target.headers.range ? 206 : 200))
        return await readBody(upload ? response : this.wire.receive(response, url.origin));
      const body = await readBody(response);
      const code = xmlField(body, 'Code') ?? '';
      const message = xmlField(body, 'Message') ?? response.statusMessage ?? 'no reason given';
      // The coordinator's folder gives no reasons. A bucket does, so this is a proxy whose server is down.
      const isNamed = code !== '' || 'x-amz-request-id' in response.headers;
      if (status === 404 && !isNamed && !url.searchParams.has(COORDINATOR_SIGNATURE))
        throw notTheServer(url.origin);
      throw explainRefusal(url.origin, key, { status, code, message });
    } catch (error) {
      this.signal?.throwIfAborted();
      throw error instanceof BkpError
        ? error
        : storageErrors.storage_unavailable(url.origin, messageOf(error));
    }
  }

  private async ask(url: URL, headers: Target['headers'], upload?: Upload): Promise<IncomingMessage> {
    const forwarding = Forwarding.to(url);
    if (!forwarding) return this.send(url, { headers }, upload);
    const forwarded = forwarding.request(url.pathname + url.search, headers);
    const response = await this.send(url, forwarded, upload).catch((error: unknown) => {
      throw forwarding.explain(error);
    });
    const failure = forwarding.failureIn(response.statusCode ?? 0, response.headers);
    if (!failure) return response;
    response.destroy();
    throw failure;
  }

  private send(url: URL, options: http.RequestOptions, upload?: Upload): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const request = (url.protocol === 'https:' ? https : http).request(url, {
        ...options,
        method: upload ? 'PUT' : 'GET',
        agent: this.agentFor(url),
        timeout: SILENCE_LIMIT,
        signal: this.signal,
      });
      if (upload?.signal) addAbortSignal(upload.signal, request);
      let body: Readable | undefined;
      const finish = (): void => {
        clearTimeout(waiting);
        if (!upload) request.end();
        else if (!body) (body = Readable.from(this.wire.send(upload.data))).pipe(request);
      };
      const waiting = upload && setTimeout(finish, CONTINUE_WAIT);
      request.on('continue', finish);
      request.on('timeout', () => request.destroy(new Error('it stopped answering')));
      request.on('error', reject);
      request.on('close', () => {
        clearTimeout(waiting);
        body?.destroy();
      });
      request.on('response', (response) => {
        clearTimeout(waiting);
        // A connection that still owes its body cannot serve another request.
        if (!request.writableEnded) response.on('end', () => request.destroy());
        resolve(response);
      });
      if (!upload) finish();
    });
  }

  private agentFor(url: URL): http.Agent {
    if (url.protocol !== 'https:') return this.plain;
    return url.searchParams.has(COORDINATOR_SIGNATURE) ? this.coordinatorTls : this.publicTls;
  }
}

function xmlField(body: Buffer, name: 'Code' | 'Message'): string | undefined {
  return new RegExp(`<${name}>([^<]{1,300})</`).exec(body.toString('utf8', 0, 4096))?.[1];
}
