import { spawn, type ChildProcess } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MongoClient, type Document } from 'mongodb';
import { until } from './processes.js';
import { tool } from './programs.js';

const NAME = 'fleet';

export interface ReplicaSetOptions {
  /** Where the members keep their data and logs. By default a scratch folder, which `stop` deletes. */
  folder?: string;
  /** Gives the port of a relay to a member's port. Clients and the other members then use that. */
  advertise?: (port: number) => Promise<number>;
}

/** One real mongod on loopback. */
export class Member {
  private child: ChildProcess | undefined;

  constructor(
    readonly port: number,
    private readonly folder: string,
  ) {}

  get pid() {
    return this.child!.pid!;
  }

  private get isRunning() {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  /** Starts it, again if need be, and waits until it answers. */
  async start() {
    mkdirSync(this.folder, { recursive: true });
    const log = join(this.folder, 'mongod.log');
    const args = [
      ['--dbpath', this.folder, '--replSet', NAME],
      ['--bind_ip', '127.0.0.1', '--port', String(this.port), '--nounixsocket'],
      ['--wiredTigerCacheSizeGB', '0.25', '--oplogSize', '64'],
      ['--logpath', log, '--logappend', '--quiet'],
      ['--setParameter', 'shutdownTimeoutMillisForSignaledShutdown=0'],
      ['--setParameter', 'diagnosticDataCollectionEnabled=false'],
      ['--setParameter', 'enableTestCommands=1'],
    ].flat();
    if (!this.isRunning) this.child = spawn(tool('mongod'), args, { stdio: 'ignore' });
    await until(() => {
      if (!this.isRunning) throw new Error(`mongod exited. Its log is ${log}`);
      return this.hello();
    });
  }

  async kill(signal: NodeJS.Signals = 'SIGKILL') {
    if (!this.isRunning) return;
    this.child!.kill(signal);
    await once(this.child!, 'exit');
  }

  /** A command, straight to this member and past any relay. */
  async command(command: Document, database = 'admin', limit = 60_000) {
    const options = { directConnection: true, serverSelectionTimeoutMS: limit, connectTimeoutMS: limit };
    const client = new MongoClient(`mongodb://127.0.0.1:${this.port}`, options);
    try {
      return await client.db(database).command(command, { signal: AbortSignal.timeout(limit) });
    } finally {
      await client.close();
    }
  }

  /** Undefined while it is down or frozen. */
  async hello() {
    return this.isRunning ? this.command({ hello: 1 }, 'admin', 1000).catch(() => undefined) : undefined;
  }
}

/** Three members that elect a new primary within a few seconds. Resolves once all have joined. */
export async function startReplicaSet({ folder, advertise }: ReplicaSetOptions = {}) {
  const root = folder ?? mkdtempSync(join(tmpdir(), 'bkp-'));
  const members = (await unusedPorts(3)).map(
    (port, index) => new Member(port, join(root, `member-${index}`)),
  );
  const stop = async () => {
    await Promise.all(members.map((member) => member.kill()));
    if (!folder) rmSync(root, { recursive: true, force: true });
  };
  /** Waits until there is one. A primary that is cut off goes on believing in itself for a moment. */
  const primary = async () =>
    (await until(async () => {
      const hellos = await Promise.all(members.map((member) => member.hello()));
      const primaries = members.filter((_, index) => hellos[index]?.isWritablePrimary);
      return primaries.length === 1 ? primaries[0] : undefined;
    }))!;

  try {
    await Promise.all(members.map((member) => member.start()));
    const hosts: string[] = [];
    for (const { port } of members) hosts.push(`127.0.0.1:${(await advertise?.(port)) ?? port}`);
    const settings = {
      electionTimeoutMillis: 2000,
      heartbeatIntervalMillis: 500,
      catchUpTimeoutMillis: 2000,
    };
    const config = { _id: NAME, members: hosts.map((host, _id) => ({ _id, host })), settings };
    await members[0]!.command({ replSetInitiate: config });
    await primary();
    for (const member of members) {
      await until(() => member.hello().then((hello) => hello?.isWritablePrimary || hello?.secondary));
    }
    return { url: `mongodb://${hosts.join(',')}/?replicaSet=${NAME}`, members, primary, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export type ReplicaSet = Awaited<ReturnType<typeof startReplicaSet>>;

/** From a range that neither outgoing connections nor the other harnesses draw on, so a restart finds its port free. */
async function unusedPorts(count: number) {
  const ports = new Set<number>();
  while (ports.size < count) {
    const port = randomInt(30_100, 32_700);
    const server = createServer().listen(port, '127.0.0.1');
    if (await once(server, 'listening').catch(() => false)) ports.add(port);
    await new Promise((resolve) => server.close(resolve));
  }
  return [...ports];
}
