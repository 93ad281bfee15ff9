import { isAbsolute, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { loginOf, type ExecOptions, type Login, type StepContext } from '../../sdk/index.js';
import type { MysqlConfig } from './config.js';

export type Flavour = 'MySQL' | 'MariaDB';

const TLS_FLAGS: Record<Flavour, Record<Login['tls'], string[]>> = {
  MySQL: {
    verify: ['--ssl-mode=VERIFY_IDENTITY'],
    unverified: ['--ssl-mode=REQUIRED'],
    off: ['--ssl-mode=DISABLED'],
  },
  MariaDB: {
    verify: ['--ssl', '--ssl-verify-server-cert'],
    unverified: ['--ssl', '--skip-ssl-verify-server-cert'],
    off: ['--skip-ssl'],
  },
};

const CLIENT_FLAGS = [
  '--batch',
  '--raw',
  '--skip-column-names',
  // Without these two, what it is fed could run programs on the device and read its files.
  '--binary-mode',
  '--local-infile=0',
  '--skip-reconnect',
  '--comments',
  '--connect-timeout=30',
];

export const flavourOf = (version: string): Flavour => (version.includes('MariaDB') ? 'MariaDB' : 'MySQL');

export const identifier = (name: string): string => `\`${name.replaceAll('`', '``')}\``;

export interface Client {
  options: ExecOptions;
  /** Whose program this is, and the command that connects it to the server. Further flags go after that. */
  commandOf: (program: string) => Promise<{ flavour: Flavour; command: [string, ...string[]] }>;
  /** Runs statements, stops at the first error, and gives the lines that they print. */
  run: (input: NonNullable<ExecOptions['input']>) => Promise<string[]>;
  /** The rows of `SELECT columns rest`, whatever characters they hold. */
  select: <Row extends unknown[]>(columns: string, rest: string) => Promise<Row[]>;
}

export async function clientOf(context: StepContext<MysqlConfig>): Promise<Client> {
  const { config, exec, privateFile, scratch } = context;
  const { password = '', tls, caFile } = await loginOf(context);
  const escaped = password.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\r', '\\r');
  const optionFile = privateFile('my.cnf', `[client]\npassword="${escaped}"\n`);
  const options: ExecOptions = {
    install: "the server's own client programs (mysql-client, or mariadb-client and mariadb-client-compat)",
    timeoutSeconds: config.timeout_seconds,
    // MySQL reads ~/.mylogin.cnf in spite of --defaults-file, and lets its password win.
    env: {
      MYSQL_TEST_LOGIN_FILE: join(scratch(), 'no-login-file'),
      MYSQL_PWD: undefined,
      MYSQL_HOST: undefined,
    },
  };

  const commandOf: Client['commandOf'] = async (program) => {
    const flavour = flavourOf((await exec([program, '--no-defaults', '--version'], options)).stdout);
    const flags = [
      // The only option file, since a "force" or a "no-data" in another would spoil the dump.
      `--defaults-file=${optionFile}`,
      ...(isAbsolute(config.host)
        ? ['--protocol=SOCKET', `--socket=${config.host}`]
        : ['--protocol=TCP', `--host=${config.host}`, `--port=${config.port}`]),
      `--user=${config.user}`,
      ...TLS_FLAGS[flavour][tls],
      ...(caFile === undefined ? [] : [`--ssl-ca=${caFile}`]),
      // Without TLS, MySQL's default authentication needs the server's key.
      ...(flavour === 'MySQL' && tls === 'off' ? ['--get-server-public-key'] : []),
      '--default-character-set=utf8mb4',
      '--max-allowed-packet=1G',
    ];
    return { flavour, command: [program, ...flags] };
  };

  const { flavour, command } = await commandOf(config.client_program);
  // Or an error would quote a row, for people who may see a job but not the data.
  if (flavour === 'MariaDB') command.push('--loose-skip-print-query-on-error');
  const run: Client['run'] = async (input) => {
    const printed = await text(exec.stream([...command, ...CLIENT_FLAGS], { ...options, input }));
    return printed.split('\n').filter((line) => line !== '');
  };

  async function select<Row>(columns: string, rest: string): Promise<Row[]> {
    return (await run(`SELECT JSON_ARRAY(${columns}) ${rest};`)).map((line) => JSON.parse(line) as Row);
  }

  return { options, commandOf, run, select };
}
