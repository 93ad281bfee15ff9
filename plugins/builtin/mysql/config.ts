import { dumpTimeoutConfig, field, loginConfig, serverName, z } from '../../sdk/index.js';

/** The server's own. They belong to its version, and loading them into another breaks it. */
export const SYSTEM_DATABASES = ['information_schema', 'mysql', 'performance_schema', 'sys'];

const database = serverName.refine(
  (name) => !SYSTEM_DATABASES.includes(name.toLowerCase()),
  "must not be one of the server's own databases",
);

export const mysqlConfig = z
  .strictObject({
    host: field.host().default('/run/mysqld/mysqld.sock').describe("The server's host, or its socket"),
    port: z.int().min(1).max(65_535).default(3306).describe("The server's port"),
    user: serverName.default('root').describe('The user to connect as'),
    ...loginConfig,
    databases: z.array(database).min(1).max(1000).optional().describe("By default all but the server's own"),
    accounts: z.boolean().default(true).describe('Save users, roles and their grants too'),
    non_transactional_tables: z
      .enum(['lock', 'fail'])
      .default('lock')
      .describe(
        'Where there are tables such as MyISAM: make writers wait during the dump, or fail the backup',
      ),
    ...dumpTimeoutConfig,
    client_program: field.program().default('mysql').describe('The name or path of mysql or mariadb'),
    dump_program: field
      .program()
      .default('mysqldump')
      .describe('The name or path of mysqldump or mariadb-dump'),
  })
  .describe('MySQL or MariaDB databases and their accounts');

export type MysqlConfig = z.infer<typeof mysqlConfig>;
