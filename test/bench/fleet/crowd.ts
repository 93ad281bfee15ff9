import { connect, type ClientHttp2Stream } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SecureContext } from 'node:tls';
import pLimit from 'p-limit';
import { SECOND } from '../../../shared/clock.js';
import { JobResult, type Lease } from '../../../shared/generated/bkp/v1/job.js';
import {
  AgentMessage,
  CoordinatorMessage,
  LinkServiceService,
} from '../../../shared/generated/bkp/v1/link.js';
import { DEFAULT_POLICY } from '../../../shared/policy.js';
import { PROTOCOL_VERSION } from '../../../shared/protocol.js';
import { GIB } from '../../../shared/sizes.js';
import { HEARTBEAT_INTERVAL } from '../../../coordinator/margins.js';
import { FAILURE } from './records.js';

/** As a real agent spreads its return after a restart of the coordinator, and waits for its Welcome. */
const [SPREAD, WELCOME_WAIT] = [10 * SECOND, 30 * SECOND];
/** More would keep this one process too busy to finish any handshake in time, on a machine with other work. */
const DIALS_AT_ONCE = 200;
const FRAME_HEADER = 5;
const policyJson = JSON.stringify(DEFAULT_POLICY);
const HELLO = {
  protocolVersion: PROTOCOL_VERSION,
  version: '0.1.0',
  hostname: 'crowd',
  platform: 'linux-x64',
  policyJson,
  leases: [],
};
/** An agent repeats its policy only when that has changed. */
const HEARTBEAT = { workingCopies: [{ source: 'home', bytes: 20 * GIB }], policyJson: '' };

/**
 * Thousands of agents in one process, each with its own certificate and connection. They speak gRPC over
 * `node:http2` itself, so that they leave the cores to the server. One whose stream ends dials again.
 */
export class Crowd {
  readonly since = performance.now();
  connected = 0;
  /** Streams that ended by themselves. */
  dropped = 0;
  mostRunning = 0;
  ended = 0;
  private readonly running = new Map<ClientHttp2Stream, Lease>();
  private readonly hangUps = new Set<() => void>();
  private readonly dialling = pLimit(DIALS_AT_ONCE);
  private working = false;
  private gone = false;

  constructor(
    private readonly port: number,
    identities: SecureContext[],
  ) {
    for (const identity of identities) void this.stayConnected(identity);
  }

  /** From now on each job fails as soon as it is given. Until now they ran on. */
  endJobs() {
    this.working = true;
    for (const [stream, lease] of this.running) this.fail(stream, lease);
  }

  leave() {
    this.gone = true;
    for (const hangUp of this.hangUps) hangUp();
  }

  private async stayConnected(identity: SecureContext) {
    for (await sleep(Math.random() * SPREAD); !this.gone; await sleep(Math.random() * SPREAD)) {
      let talk: Promise<void> | undefined;
      await this.dialling(
        () => new Promise<void>((settled) => (talk = this.converse(identity, settled).finally(settled))),
      );
      await talk;
      if (this.gone) return;
      this.dropped++;
    }
  }

  private async converse(secureContext: SecureContext, onWelcome: () => void) {
    if (this.gone) return;
    const session = connect(`https://127.0.0.1:${this.port}`, { secureContext });
    const headers = { ':method': 'POST', ':path': LinkServiceService.connect.path, te: 'trailers' };
    const stream = session.request({ ...headers, 'content-type': 'application/grpc' });
    const hangUp = () => session.destroy();
    let [timer, welcomed] = [setTimeout(hangUp, WELCOME_WAIT), false];
    const beat = (wait: number) => {
      send(stream, { $case: 'heartbeat', heartbeat: HEARTBEAT });
      timer = setTimeout(beat, wait, HEARTBEAT_INTERVAL);
    };
    this.hangUps.add(hangUp);
    session.on('error', hangUp);
    stream.on('error', hangUp).on('end', hangUp);
    readMessages(stream, (body) => {
      if (body?.$case === 'welcome') {
        welcomed = true;
        onWelcome();
        this.connected++;
        clearTimeout(timer);
        send(stream, { $case: 'plugins', plugins: { descriptionsJson: [] } });
        // Spread evenly, so that any ten seconds have their share.
        beat(Math.random() * HEARTBEAT_INTERVAL);
      } else if (body?.$case === 'job') {
        this.running.set(stream, body.job.lease!);
        this.mostRunning = Math.max(this.mostRunning, this.running.size);
        if (this.working) this.fail(stream, body.job.lease!);
      } else if (body?.$case === 'resultAck') this.ended++;
    });
    send(stream, { $case: 'hello', hello: HELLO });

    await new Promise((resolve) => session.once('close', resolve));
    clearTimeout(timer);
    this.hangUps.delete(hangUp);
    if (welcomed) this.connected--;
  }

  private fail(stream: ClientHttp2Stream, lease: Lease) {
    this.running.delete(stream);
    send(stream, { $case: 'result', result: JobResult.fromPartial({ lease, failures: [FAILURE] }) });
  }
}

function send(stream: ClientHttp2Stream, body: AgentMessage['body']) {
  const message = AgentMessage.encode({ body }).finish();
  const frame = Buffer.concat([Buffer.alloc(FRAME_HEADER), message]);
  frame.writeUInt32BE(message.length, 1);
  stream.write(frame);
}

function readMessages(stream: ClientHttp2Stream, receive: (body: CoordinatorMessage['body']) => void) {
  let unread = Buffer.alloc(0);
  stream.on('data', (bytes: Buffer) => {
    unread = Buffer.concat([unread, bytes]);
    while (unread.length >= FRAME_HEADER) {
      const end = FRAME_HEADER + unread.readUInt32BE(1);
      if (unread.length < end) return;
      receive(CoordinatorMessage.decode(unread.subarray(FRAME_HEADER, end)).body);
      unread = unread.subarray(end);
    }
  });
}
