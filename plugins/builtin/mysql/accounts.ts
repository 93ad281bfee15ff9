import { identifier, type Client, type Flavour } from './client.js';

/** Roles come first, since a user can name one as its default. */
const LISTINGS: Record<Flavour, string> = {
  MySQL: `FROM mysql.user WHERE user NOT IN ('mysql.infoschema', 'mysql.session', 'mysql.sys')
          ORDER BY (user, host) IN (SELECT default_role_user, default_role_host FROM mysql.default_roles) DESC, user, host`,
  MariaDB: "FROM mysql.user WHERE user <> 'mariadb.sys' ORDER BY user, host",
};

/** SQL that creates the server's users and roles where they are missing, and grants them what they have now. */
export async function* accountsScript(client: Client, server: Flavour): AsyncGenerator<Buffer> {
  const isRole = server === 'MariaDB' ? 'is_role' : "'N'";
  const accounts = await client.select<[string, string, string]>(`user, host, ${isRole}`, LISTINGS[server]);
  const roles = accounts.filter(([, , role]) => role === 'Y').map(([name]) => identifier(name));
  const users = accounts
    .filter(([, , role]) => role !== 'Y')
    .map(([name, host]) => `${identifier(name)}@${identifier(host)}`);
  // MariaDB's role that everybody has. It cannot be created.
  const ownRoles = roles.filter((role) => role !== '`PUBLIC`');

  const shown = await client.run(
    [
      // Or the hashes come out as raw bytes.
      '/*!80017 SET print_identified_with_as_hex = ON */;',
      ...users.map((user) => `SHOW CREATE USER ${user};`),
      ...(roles.length > ownRoles.length ? ['SHOW GRANTS FOR PUBLIC;'] : []),
      ...[...ownRoles, ...users].map((account) => `SHOW GRANTS FOR ${account};`),
    ].join('\n'),
  );
  const statements = [
    'SET NAMES utf8mb4',
    ...ownRoles.map((role) => `CREATE ROLE IF NOT EXISTS ${role}`),
    ...shown.map((line) => line.replace(/^CREATE USER /, 'CREATE USER IF NOT EXISTS ')),
  ];
  yield Buffer.from(statements.map((statement) => `${statement};\n`).join(''));
}
