import { request } from 'node:http';
import { Agent, type RequestOptions } from 'node:https';
import { connect, isIPv6, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { SECOND } from '../clock.js';
import { proxyErrors, proxyFailure, proxyFor, type Proxy } from './proxy.js';

const ANSWER_TIME = 12 * SECOND;

/** A connection to `destination` (`host:port`) through a proxy. `socket` is one to the proxy. */
export function openTunnel(
  proxy: Proxy,
  destination: string,
  socket: Socket = connect(proxy.port, proxy.host),
): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const asking = request({
      method: 'CONNECT',
      path: destination,
      headers: { host: destination, connection: 'keep-alive', ...proxy.headers },
      createConnection: () => socket,
    });
    const waiting = setTimeout(() => asking.destroy(new Error('it did not answer')), ANSWER_TIME);
    asking.on('error', ({ message }) => {
      clearTimeout(waiting);
      reject(proxyErrors.proxy_unavailable(proxy, destination, message || 'it cannot be reached'));
    });
    asking.on('connect', ({ statusCode = 0 }) => {
      clearTimeout(waiting);
      if (statusCode >= 200 && statusCode < 300) return resolve(socket.setNoDelay());
      socket.destroy();
      reject(proxyFailure(proxy, destination, statusCode));
    });
    asking.end();
  });
}

/** Makes its connections through the proxy that the environment names for each, if it names one. */
export class TunnelingAgent extends Agent {
  override createConnection(
    options: RequestOptions,
    done: (error: Error | null, connection?: Duplex) => void,
  ): undefined {
    void this.connect(options).then((connection) => done(null, connection), done);
  }

  private async connect(options: RequestOptions): Promise<Duplex> {
    const [host, port] = [options.host!, Number(options.port)];
    const proxy = proxyFor('https', host, port);
    const socket = proxy && (await openTunnel(proxy, `${isIPv6(host) ? `[${host}]` : host}:${port}`));
    return super.createConnection({ ...options, socket } as RequestOptions)!;
  }
}
