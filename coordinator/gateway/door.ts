import { once } from 'node:events';
import type { Socket } from 'node:net';
import { createServer, type Server, type TlsOptions, type TLSSocket } from 'node:tls';
import type { ConnectionInjector } from '@grpc/grpc-js';
import { LRUCache } from 'lru-cache';
import { MINUTE } from '../../shared/clock.js';
import type { Logger } from '../../shared/log.js';
import { Caller, MAX_CONNECTIONS } from './caller.js';

/** Connections that have not shown a certificate of ours, from all addresses together. */
const MAX_STRANGERS = 4096;
/** Time enough to enrol. */
const STRANGER_LIFETIME = MINUTE;
/** Or hanging up would clear what a caller owes. */
const CALLER_REMEMBERED = MINUTE;

type Ends = Partial<Pick<Socket, 'localAddress' | 'remoteAddress' | 'remotePort'>>;

const keyOf = ({ localAddress, remoteAddress, remotePort }: Ends): string =>
  `${localAddress} ${remoteAddress} ${remotePort}`;

/**
 * The agents' port. grpc-js has no limit on connections, so they are taken here and handed to it.
 * At each limit the oldest goes, which is the one most likely to be dead, and nobody is ever locked out.
 */
export class Door {
  private readonly callers = new Map<string, Caller>();
  private readonly byConnection = new Map<string, Caller>();
  private readonly resting = new LRUCache<string, Caller>({
    max: MAX_STRANGERS,
    ttl: CALLER_REMEMBERED,
  });
  private readonly strangers = new LRUCache<string, Socket>({
    max: MAX_STRANGERS,
    ttl: STRANGER_LIFETIME,
    ttlAutopurge: true,
    dispose: (socket, _key, reason) => reason === 'delete' || socket.destroy(),
  });
  private readonly server: Server;

  constructor(
    tls: TlsOptions,
    private readonly log: Logger,
  ) {
    // It asks for a certificate without insisting, since an agent enrols before it has one.
    this.server = createServer({
      ...tls,
      requestCert: true,
      rejectUnauthorized: false,
      ALPNProtocols: ['h2'],
    });
    this.server.on('connection', (socket: Socket) => {
      const key = keyOf(socket);
      this.strangers.set(key, socket);
      socket.once('close', () => this.strangers.peek(key) === socket && this.strangers.delete(key));
    });
  }

  async open(
    host: string,
    port: number,
    to: Record<'agents' | 'strangers', ConnectionInjector>,
  ): Promise<void> {
    this.server.on('secureConnection', (socket) => {
      // The session that takes it hears of its errors too, and ends.
      socket.on('error', () => undefined);
      this.admit(socket);
      (socket.authorized ? to.agents : to.strangers).injectConnection(socket);
    });
    await once(this.server.listen(port, host), 'listening');
    this.server.on('error', (err) => this.log.warn({ err }, 'A connection could not be taken'));
  }

  /** Undefined once the connection has closed. */
  callerAt(ends: Ends): Caller | undefined {
    return this.byConnection.get(keyOf(ends));
  }

  close(): void {
    this.server.close();
    for (const socket of [...this.strangers.values()]) socket.destroy();
    for (const { connections } of this.callers.values()) for (const socket of connections) socket.destroy();
  }

  private admit(socket: TLSSocket): void {
    const key = keyOf(socket);
    // By the certificate's name, which a renewal keeps.
    const name = String(socket.authorized ? socket.getPeerCertificate().subject?.CN : socket.remoteAddress);
    const caller = this.callers.get(name) ?? this.resting.get(name) ?? new Caller(name, socket.authorized);
    const { connections } = caller;
    this.callers.set(name, caller);
    this.byConnection.set(key, caller);
    connections.add(socket);
    socket.once('close', () => {
      if (this.byConnection.get(key) === caller) this.byConnection.delete(key);
      if (!connections.delete(socket) || connections.size > 0) return;
      this.callers.delete(name);
      this.resting.set(name, caller);
    });
    if (!socket.authorized) return;

    this.strangers.delete(key);
    for (const oldest of [...connections].slice(0, -MAX_CONNECTIONS)) oldest.destroy();
  }
}
