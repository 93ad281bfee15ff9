const NAME = '(?:"[^"]*")+';
/** A comment or a psql command, quoted text, or anything else up to one of those. */
const TOKEN = /(?<aside>^(?:--|\\).*)|"[^"]*"|'[^']*'|[^"';\n]+|[;\n]/gm;
const CREATION = new RegExp(`^CREATE ROLE (${NAME})`);
/** Statements about roles. Each group is a role that the statement changes. */
const ABOUT_ROLES = [
  new RegExp(`^(?:CREATE|ALTER|COMMENT ON|SECURITY LABEL FOR \\S+ ON) ROLE (${NAME})`),
  new RegExp(`^GRANT (${NAME}) TO (${NAME})`),
  new RegExp(`^GRANT [A-Z, ]+ ON PARAMETER \\S+ TO (${NAME})`),
];
/** The new server may not let that role grant, as when its first superuser has another name. */
const GRANTOR = new RegExp(` GRANTED BY ${NAME};$`);

function statementsOf(script: string): string[] {
  const statements: string[] = [];
  let statement = '';
  for (const { 0: token, groups } of script.matchAll(TOKEN)) {
    if (groups?.aside === undefined) statement += token;
    if (token !== ';') continue;
    statements.push(statement.trim());
    statement = '';
  }
  return statements;
}

/**
 * The part of pg_dumpall's script that makes the roles which a server lacks. The others stay as they are,
 * or a restore would bring back their old passwords and rights. All names are quoted identifiers.
 */
export function missingRoles(globals: string, existing: Set<string>): { names: string[]; sql: string } {
  const statements = statementsOf(globals);
  const saved = statements.flatMap((statement) => CREATION.exec(statement)?.[1] ?? []);
  const missing = new Set(saved.filter((name) => !existing.has(name)));
  const needed = statements.filter((statement) =>
    ABOUT_ROLES.some((pattern) => pattern.exec(statement)?.some((name) => missing.has(name))),
  );
  return { names: [...missing], sql: needed.map((statement) => statement.replace(GRANTOR, ';')).join('\n') };
}
