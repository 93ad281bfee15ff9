import { addAbortListener } from 'node:events';
import { isIPv6 } from 'node:net';
import { isAbsolute } from 'node:path';
import { MongoClient } from 'mongodb';
import { loginOf, type ExecOptions, type Login, type StepContext } from '../../sdk/index.js';
import type { MongodbConfig } from './config.js';

/** The server's own. mongodump takes from them only what makes sense elsewhere, such as users. */
const SYSTEM_DATABASES = ['admin', 'config', 'local'];

/** The ways to reach the server: the driver for questions, and the tools for the data. */
export class Server {
  /** For mongodump and mongorestore. The address and the password are in a private file. */
  readonly flags: string[];
  readonly options: ExecOptions;
  private readonly url: string;

  private constructor(
    private readonly context: StepContext<MongodbConfig>,
    login: Login,
  ) {
    this.url = urlOf(context.config, login);
    // JSON is YAML.
    const file = context.privateFile('tools.yaml', JSON.stringify({ uri: this.url }));
    this.flags = [`--config=${file}`, ...(login.tls === 'unverified' ? ['--tlsInsecure'] : [])];
    this.options = {
      install: 'the MongoDB Database Tools (mongodb-database-tools)',
      timeoutSeconds: context.config.timeout_seconds,
    };
  }

  static async of(context: StepContext<MongodbConfig>): Promise<Server> {
    return new Server(context, await loginOf(context));
  }

  async ask<Answer>(question: (client: MongoClient) => Promise<Answer>): Promise<Answer> {
    const { signal } = this.context;
    signal.throwIfAborted();
    const client = new MongoClient(this.url);
    const canceled = addAbortListener(signal, () => void client.close().catch(() => undefined));
    // Or the driver would try a refused connection or a bad certificate again for 30 s.
    const unreachable = new Promise<never>((_, reject) => {
      client.once('serverHeartbeatFailed', ({ failure }) => reject(failure));
    });
    try {
      await Promise.race([client.connect(), unreachable]);
      return await question(client);
    } finally {
      canceled[Symbol.dispose]();
      await client.close();
    }
  }

  /** Fails for a user who may not see them all. mongodump would save that user's share, and succeed. */
  databases(): Promise<string[]> {
    return this.ask(async (client) => {
      const { databases } = await client
        .db()
        .admin()
        .listDatabases({ nameOnly: true, authorizedDatabases: false });
      return databases.map(({ name }) => name).filter((name) => !SYSTEM_DATABASES.includes(name));
    });
  }

  /** Those that hold an application's data, and its views. */
  collectionsOf(database: string): Promise<string[]> {
    return this.ask(async (client) => {
      const found = await client.db(database).listCollections({}, { nameOnly: true }).toArray();
      return found.map(({ name }) => name).filter((name) => !name.startsWith('system.'));
    });
  }
}

function urlOf(
  { host, port, user, auth_database }: MongodbConfig,
  { password = '', tls, caFile }: Login,
): string {
  const address = isAbsolute(host)
    ? encodeURIComponent(host)
    : `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const credentials =
    user === undefined ? '' : `${encodeURIComponent(user)}:${encodeURIComponent(password)}@`;
  const parameters = {
    // The device's policy allowed this host, not those that it may point to.
    directConnection: 'true',
    authSource: user && auth_database,
    tls: String(tls !== 'off'),
    tlsCAFile: caFile,
    tlsInsecure: tls === 'unverified' ? 'true' : undefined,
  };
  const query = Object.entries(parameters).flatMap(([key, value]) =>
    value ? `${key}=${encodeURIComponent(value)}` : [],
  );
  return `mongodb://${credentials}${address}/?${query.join('&')}`;
}
