import { dumpTimeoutConfig, field, loginConfig, serverName, z } from '../../sdk/index.js';

export const postgresConfig = z
  .strictObject({
    host: field
      .host()
      .default('/var/run/postgresql')
      .describe("The server's host, or the folder of its socket"),
    port: z.int().min(1).max(65_535).default(5432).describe("The server's port"),
    user: serverName.default('postgres').describe('The role to connect as'),
    ...loginConfig,
    databases: z.array(serverName).min(1).max(1000).optional().describe('By default all of them'),
    role_passwords: z.boolean().default(true).describe("Save the roles' password hashes too"),
    ...dumpTimeoutConfig,
    client_program: field.program().default('psql').describe('The name or path of psql'),
    dump_program: field.program().default('pg_dump').describe('The name or path of pg_dump'),
    globals_program: field.program().default('pg_dumpall').describe('The name or path of pg_dumpall'),
    restore_program: field.restoreProgram().default('pg_restore').describe('The name or path of pg_restore'),
  })
  .describe('PostgreSQL databases and their roles');

export type PostgresConfig = z.infer<typeof postgresConfig>;
