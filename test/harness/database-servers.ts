import { execFileSync, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import { freePorts } from './coordinator.js';
import { runProgram, until } from './processes.js';
import { PROJECT, tool } from './programs.js';
import { makeScratchFolder, removeFolder } from './scratch.js';

export const DATABASE_TOOLS = realpathSync(join(PROJECT, '.tools/databases/bin'));
const MARIADB = realpathSync(join(PROJECT, '.tools/mariadb/usr'));
const NOBODY = 65_534;

/** It has whatever the tools' password files and URLs give a meaning to. */
export const PASSWORD = String.raw`p@ss:w/ord #"it's"\n%41 ü`;

export const databaseTool = (name: string) => join(DATABASE_TOOLS, name);

/** Runs a program that must succeed, and gives what it printed. */
export async function succeed([program, ...args]: string[], options: SpawnOptions & { input?: string } = {}) {
  const { code, stdout, stderr } = await runProgram(program!, args, options);
  if (code !== 0) throw new Error(`${program} failed: ${stderr || stdout}`);
  return stdout.trim();
}

/** Starts a server, waits until `probe` succeeds, and gives the function that stops it and removes its folder. */
async function serve(
  command: string[],
  folder: string,
  probe: () => Promise<unknown>,
  options: SpawnOptions = {},
) {
  const server = spawn(command[0]!, command.slice(1), { ...options, cwd: folder, stdio: 'pipe' });
  let output = '';
  for (const stream of [server.stdout, server.stderr])
    stream.on('data', (text) => (output = (output + text).slice(-4000)));
  const exited = once(server, 'close');
  await until(() => {
    if (server.exitCode !== null) throw new Error(`${command[0]} ended: ${output}`);
    return probe().then(
      () => true,
      () => false,
    );
  });
  return async (signal: NodeJS.Signals = 'SIGKILL') => {
    server.kill(signal);
    await exited;
    removeFolder(folder);
  };
}

/** A certificate for localhost that is its own authority. */
async function certify(folder: string, user: SpawnOptions = {}, openssl = databaseTool('openssl')) {
  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'certificate.pem')];
  const request =
    'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost';
  await succeed(
    [openssl, ...request.split(' '), '-config', '/dev/null', '-keyout', key, '-out', certificate],
    user,
  );
  return { key, certificate };
}

/** PostgreSQL on loopback and on a socket in its folder. */
export async function startPostgres() {
  const [folder, port] = [makeScratchFolder(), await freePorts(1)];
  // It refuses to run as root, and another user may have no way into the checkout. So it runs from a copy.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: folder } : {};
  const bin = join(folder, 'bin');
  mkdirSync(bin);
  chmodSync(folder, 0o777);
  const copies = [
    [...['postgres', 'initdb', 'openssl'].map(databaseTool), bin],
    [databaseTool('../lib'), databaseTool('../share'), folder],
  ];
  for (const paths of copies)
    await succeed(['cp', '-al', ...paths]).catch(() => succeed(['cp', '-an', ...paths]));
  const [data, passwordFile] = [join(folder, 'data'), join(folder, 'password')];
  writeFileSync(passwordFile, PASSWORD);
  const { key, certificate } = await certify(folder, user, join(bin, 'openssl'));
  const setUp = [
    '--username=postgres',
    '--auth=scram-sha-256',
    '--encoding=UTF8',
    '--no-locale',
    '--no-sync',
  ];
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: folder,
    fsync: 'off',
    ssl: 'on',
    ssl_cert_file: certificate,
    ssl_key_file: key,
  };
  await succeed([join(bin, 'initdb'), ...setUp, `--pwfile=${passwordFile}`, data], user);

  const env = {
    PGHOST: folder,
    PGPORT: String(port),
    PGUSER: 'postgres',
    PGPASSWORD: PASSWORD,
    PGCLIENTENCODING: 'UTF8',
  };
  const client = [databaseTool('psql'), '-XqAt', '--set=ON_ERROR_STOP=1'];
  const sql = (input: string, database = 'postgres') =>
    succeed(client, { input, env: { ...env, PGDATABASE: database } });
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const stop = await serve(
    [join(bin, 'postgres'), '-D', data, ...flags],
    folder,
    () => sql('SELECT 1'),
    user,
  );
  const config = {
    host: folder,
    port,
    password: PASSWORD,
    client_program: databaseTool('psql'),
    dump_program: databaseTool('pg_dump'),
    globals_program: databaseTool('pg_dumpall'),
    restore_program: databaseTool('pg_restore'),
  };
  return { config, certificate, client, env, sql, stop: () => stop('SIGQUIT') };
}

/** MySQL or MariaDB on loopback and on a socket. `sql` runs as root, and `config` as a user with a password. */
export async function startMysql(flavour: 'MySQL' | 'MariaDB') {
  const [folder, port] = [makeScratchFolder(), await freePorts(1)];
  const socket = join(folder, 'socket');
  const { key, certificate } = await certify(folder);
  const common = [
    '--no-defaults',
    `--datadir=${folder}/data`,
    '--innodb-flush-log-at-trx-commit=0',
    '--skip-innodb-doublewrite',
  ];
  if (process.getuid?.() === 0) common.push('--user=root');
  const libraries = readdirSync(join(MARIADB, 'lib')).map((name) => join(MARIADB, 'lib', name));
  const isMysql = flavour === 'MySQL';
  const env = isMysql ? {} : { PATH: process.env.PATH, LD_LIBRARY_PATH: libraries.join(':') };
  const [server, client_program, dump_program] = isMysql
    ? (['mysqld', 'mysql', 'mysqldump'].map(databaseTool) as [string, string, string])
    : [join(MARIADB, 'sbin/mariadbd'), join(MARIADB, 'bin/mariadb'), join(MARIADB, 'bin/mariadb-dump')];
  const own = isMysql
    ? ['--skip-log-bin', '--performance-schema=OFF', '--loose-mysqlx=OFF']
    : [`--basedir=${MARIADB}`, '--innodb-log-file-size=16M'];
  await succeed(
    isMysql
      ? [server, ...common, ...own, '--initialize-insecure']
      : [
          join(MARIADB, 'bin/mariadb-install-db'),
          ...common,
          ...own,
          '--auth-root-authentication-method=normal',
          '--skip-test-db',
          '--skip-name-resolve',
        ],
    { env },
  );

  const client = [
    client_program,
    '--no-defaults',
    `--socket=${socket}`,
    '--user=root',
    '-BNr',
    '--binary-mode',
    '--default-character-set=utf8mb4',
  ];
  const sql = (input: string) => succeed(client, { input });
  const listening = [
    `--socket=${socket}`,
    `--port=${port}`,
    '--bind-address=127.0.0.1',
    `--ssl-key=${key}`,
    `--ssl-cert=${certificate}`,
  ];
  const stop = await serve([server, ...common, ...own, ...listening], folder, () => sql('SELECT 1'), { env });
  await sql(
    `CREATE USER backup IDENTIFIED BY '${PASSWORD.replace(/['\\]/g, '\\$&')}'; GRANT ALL ON *.* TO backup`,
  );
  const config = { host: socket, port, user: 'backup', password: PASSWORD, client_program, dump_program };
  return { config, certificate, client, sql, stop: () => stop() };
}

/** mongod on loopback, with passwords and TLS on offer. */
export async function startMongod(kind: 'replica set' | 'standalone') {
  const [folder, port] = [makeScratchFolder(), await freePorts(1)];
  const { key, certificate } = await certify(folder);
  writeFileSync(join(folder, 'both.pem'), execFileSync('cat', [key, certificate]));
  writeFileSync(join(folder, 'members.key'), 'onlyfortests', { mode: 0o600 });
  const flags = `--dbpath . --bind_ip 127.0.0.1 --port ${port} --nounixsocket --wiredTigerCacheSizeGB 0.25 --quiet --auth
    --tlsMode allowTLS --tlsCertificateKeyFile both.pem --tlsCAFile ${certificate} --tlsAllowConnectionsWithoutCertificates
    ${kind === 'replica set' ? '--replSet test --oplogSize 256 --keyFile members.key' : ''}`;
  const url = `mongodb://127.0.0.1:${port}/?directConnection=true&minHeartbeatFrequencyMS=50`;
  const first = new MongoClient(url, { serverSelectionTimeoutMS: 1000 });
  const admin = first.db('admin');
  const stop = await serve([tool('mongod'), ...flags.trim().split(/\s+/)], folder, () => first.connect());
  if (kind === 'replica set') {
    await admin.command({
      replSetInitiate: { _id: 'test', members: [{ _id: 0, host: `127.0.0.1:${port}` }] },
    });
  }
  await until(async () => (await admin.command({ hello: 1 })).isWritablePrimary);
  await admin.command({ createUser: 'backup', pwd: PASSWORD, roles: ['root'] });
  await first.close();

  const client = new MongoClient(url, { auth: { username: 'backup', password: PASSWORD } });
  const config = {
    port,
    user: 'backup',
    password: PASSWORD,
    dump_program: databaseTool('mongodump'),
    restore_program: databaseTool('mongorestore'),
  };
  return { config, certificate, client, stop: () => client.close().then(() => stop()) };
}
