import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { buffer } from 'node:stream/consumers';
import { credentials, type ClientDuplexStream, type ServiceError, type StatusObject } from '@grpc/grpc-js';
import { fetchAuthority } from '../../agent/link/authority.js';
import { decodeEnrollmentToken } from '../../shared/enrollment-token.js';
import * as enrollment from '../../shared/generated/bkp/v1/enrollment.js';
import { JobResult, Progress, type Lease } from '../../shared/generated/bkp/v1/job.js';
import * as link from '../../shared/generated/bkp/v1/link.js';
import * as wire from '../../shared/generated/bkp/v1/repository.js';
import { PROTOCOL_VERSION } from '../../shared/protocol.js';
import { openRepository } from '../../shared/repository/repository.js';
import { checksumsOf } from '../../shared/storage/checksums.js';
import type { Storage } from '../../shared/storage/storage.js';
import { Forge } from './forge.js';
import { whenDone } from './lifetime.js';
import { until } from './processes.js';

type Unary<Request, Response> = (
  request: Request,
  reply: (error: ServiceError | null, response: Response) => void,
) => unknown;

function ask<Request, Response>(method: Unary<Request, Response>, message: Request) {
  return new Promise<Response>((resolve, reject) =>
    method(message, (error, response) => (error ? reject(error) : resolve(response))),
  );
}

export function makeKey() {
  return generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'der' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
}

/** Speaks the protocol one call at a time, so that a test can do what a real agent never would. */
export class ScriptedAgent {
  deviceId = '';
  agentId = '';

  constructor(
    readonly address: string,
    readonly ca: string,
    readonly identity?: { key: string; cert: string },
  ) {}

  static async enroll(text: string, key: { publicKey: Buffer; privateKey: string } = makeKey()) {
    const token = decodeEnrollmentToken(text);
    const stranger = new ScriptedAgent(token.address, await fetchAuthority(token));
    const client = stranger.dial(enrollment.EnrollmentServiceClient);
    const { certificate, deviceId, agentId } = await ask<enrollment.EnrollRequest, enrollment.EnrollResponse>(
      (message, reply) => client.enroll(message, reply),
      { secret: token.secret, publicKey: key.publicKey, hostname: 'scripted' },
    );
    const agent = stranger.with({ identity: { key: key.privateKey, cert: certificate!.pem } });
    return Object.assign(agent, { deviceId, agentId });
  }

  with({ address = this.address, identity = this.identity }) {
    const { deviceId, agentId } = this;
    return Object.assign(new ScriptedAgent(address, this.ca, identity), { deviceId, agentId });
  }

  async renew() {
    const key = makeKey();
    const client = this.dial(enrollment.EnrollmentServiceClient);
    const { certificate } = await ask<enrollment.RenewRequest, enrollment.RenewResponse>(
      (message, reply) => client.renew(message, reply),
      key,
    );
    return this.with({ identity: { key: key.privateKey, cert: certificate!.pem } });
  }

  /** Opens a stream and says Hello, without waiting for an answer. */
  greet(hello: Partial<link.Hello> = {}) {
    const stream = new ScriptedLink(this.dial(link.LinkServiceClient).connect());
    stream.send({
      hello: link.Hello.fromPartial({ protocolVersion: PROTOCOL_VERSION, ...hello }),
      $case: 'hello',
    });
    return stream;
  }

  async connect(hello?: Partial<link.Hello>) {
    const stream = this.greet(hello);
    await stream.next('welcome');
    return stream;
  }

  open(access?: Partial<wire.ReadAccess>) {
    return ask<wire.OpenRequest, wire.OpenResponse>(
      (message, reply) => this.repository.open(message, reply),
      wire.OpenRequest.fromPartial({ access }),
    );
  }

  async list(folder = '', access?: Partial<wire.ReadAccess>) {
    const batches = this.repository.list(wire.ListRequest.fromPartial({ folder, access }));
    return ((await batches.toArray()) as wire.ListResponse[]).flatMap(({ objects }) => objects);
  }

  async signRead(key: string, access?: Partial<wire.ReadAccess>) {
    const { urls } = await ask<wire.SignReadsRequest, wire.SignReadsResponse>(
      (message, reply) => this.repository.signReads(message, reply),
      wire.SignReadsRequest.fromPartial({ keys: [key], access }),
    );
    return urls[0]!;
  }

  async signPack(lease: Lease, key: string, data: Uint8Array, lies: Partial<wire.SignPackRequest> = {}) {
    const { url } = await ask<wire.SignPackRequest, wire.SignPackResponse>(
      (message, reply) => this.repository.signPack(message, reply),
      { lease, key, ...checksumsOf(data), ...lies },
    );
    return url!;
  }

  commit(lease: Lease, tree: string, more: Partial<wire.CommitRequest> = {}) {
    return ask<wire.CommitRequest, wire.CommitResponse>(
      (message, reply) => this.repository.commit(message, reply),
      wire.CommitRequest.fromPartial({
        lease,
        tree,
        source: 'home',
        paths: ['/file'],
        complete: true,
        ...more,
      }),
    );
  }

  async http(method: string, { url, headers }: wire.SignedUrl, body?: Uint8Array) {
    const { request } = url.startsWith('https:') ? https : http;
    const sent = request(url, { method, headers, ca: this.ca, agent: false }).end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    return { status: response.statusCode, body: await buffer(response) };
  }

  /** Uploads a tree that holds one file, and gives its id. `node` overrides fields of the file's entry. */
  async upload(lease: Lease, content: string, node: object = {}) {
    const forge = new Forge(await this.repositoryUnder(lease));
    const tree = forge.tree(forge.file('file', content, node));
    await forge.storePacks();
    return tree;
  }

  async repositoryUnder(lease: Lease) {
    const { password } = await this.open();
    return openRepository(this.storageUnder(lease), password);
  }

  private storageUnder(lease: Lease): Storage {
    const list = (folder: string) => this.list(folder);
    return {
      location: this.address,
      async *list(folder) {
        yield* await list(folder);
      },
      read: async (key) => (await this.http('GET', await this.signRead(key))).body,
      create: async (key, data) => void (await this.http('PUT', await this.signPack(lease, key, data), data)),
      remove: () => Promise.reject(new Error('The protocol has no way to remove an object.')),
    };
  }

  private repositoryClient: wire.RepositoryServiceClient | undefined;

  /** One connection for all calls, so that a test can tell what a connection already open may still do. */
  private get repository() {
    return (this.repositoryClient ??= this.dial(wire.RepositoryServiceClient));
  }

  private dial<Client extends { close(): void }>(
    Service: new (address: string, tls: ReturnType<typeof credentials.createSsl>, options: object) => Client,
  ) {
    const { key, cert } = this.identity ?? {};
    const [ca, privateKey, chain] = [this.ca, key, cert].map((pem) => (pem ? Buffer.from(pem) : null));
    const options = { 'grpc.enable_http_proxy': 0, 'grpc.use_local_subchannel_pool': 1 };
    const client = new Service(this.address, credentials.createSsl(ca, privateKey, chain), options);
    whenDone(() => client.close());
    return client;
  }
}

type Down = NonNullable<link.CoordinatorMessage['body']>;
type Payload<Kind extends Down['$case']> = Extract<Down, { $case: Kind }>[Kind &
  keyof Extract<Down, { $case: Kind }>];

export class ScriptedLink {
  /** What has come down and has not been taken by `next`. */
  readonly inbox: Down[] = [];
  readonly ended: Promise<StatusObject>;

  constructor(private readonly stream: ClientDuplexStream<link.AgentMessage, link.CoordinatorMessage>) {
    stream
      .on('data', ({ body }: link.CoordinatorMessage) => this.inbox.push(body!))
      .on('error', () => undefined);
    this.ended = new Promise((resolve) => stream.on('status', resolve));
    whenDone(() => this.drop());
  }

  send(body: link.AgentMessage['body']) {
    this.stream.write({ body });
  }

  async next<Kind extends Down['$case']>(kind: Kind) {
    const message = await until(() => this.inbox.find(({ $case }) => $case === kind));
    this.inbox.splice(this.inbox.indexOf(message), 1);
    return Reflect.get(message, kind) as Payload<Kind>;
  }

  /** Sends a result and waits until it is acknowledged. */
  async report(lease: Lease, result: Partial<JobResult> = {}) {
    this.send({ $case: 'result', result: JobResult.fromPartial({ lease, ...result }) });
    await this.next('resultAck');
  }

  async progress(lease: Lease, steps: number) {
    this.send({ $case: 'progress', progress: Progress.fromPartial({ lease, steps }) });
    await this.settle();
  }

  /** Waits until the coordinator has dealt with everything so far. It handles messages in order. */
  async settle() {
    // It looks for work after it acknowledges a result, so the second acknowledgement follows that.
    for (const fence of [1, 2]) await this.report({ jobId: 'none', fence });
  }

  drop() {
    this.stream.cancel();
  }
}
