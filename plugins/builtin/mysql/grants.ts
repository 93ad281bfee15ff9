import type { Client } from './client.js';
import { errors } from './errors.js';

/** A line of SHOW GRANTS for the whole server or a whole database. */
const GRANT = /^(GRANT|REVOKE) ([A-Z_, ]+) ON (?:\*|[`"](.+)[`"])\.\* (?:TO|FROM) /;
const NEEDED = ['SELECT', 'SHOW VIEW', 'TRIGGER', 'EVENT'];

/** What the user may do, by its own grants and those of its active roles. */
export class Grants {
  constructor(private readonly lines: string[]) {}

  static async of(client: Client): Promise<Grants> {
    return new Grants(await client.run('SHOW GRANTS;'));
  }

  /** Without a database: on the whole server. */
  has(privilege: string, database?: string): boolean {
    const verbs = this.lines.flatMap((line) => {
      const [, verb, list, pattern] = GRANT.exec(line) ?? [];
      const isListed = list?.split(/, ?/).some((each) => each === privilege || each === 'ALL PRIVILEGES');
      const applies =
        pattern === undefined || (database === undefined ? verb === 'REVOKE' : matches(pattern, database));
      return isListed && applies ? [verb] : [];
    });
    return verbs.includes('GRANT') && !verbs.includes('REVOKE');
  }

  /** The server hides tables, triggers and routines from a user with too few privileges, and mysqldump says nothing. */
  demandFullView(database?: string): void {
    const missing = NEEDED.filter((privilege) => !this.has(privilege, database));
    const seesRoutines =
      this.has('SELECT') ||
      this.has('SHOW_ROUTINE') ||
      ['EXECUTE', 'ALTER ROUTINE', 'SHOW CREATE ROUTINE'].some((privilege) => this.has(privilege, database));
    if (!seesRoutines && database !== undefined) missing.push('EXECUTE');
    if (missing.length > 0)
      throw errors.privileges_missing(missing, database === undefined ? '*.*' : JSON.stringify(database));
  }
}

/** A grant names its databases as LIKE does. */
function matches(pattern: string, database: string): boolean {
  const name = pattern.replaceAll('``', '`');
  const source = name.replace(/\\?./gsu, (part) => {
    if (part === '%' || part === '_') return part === '%' ? '.*' : '.';
    return `\\u{${[...part].at(-1)!.codePointAt(0)!.toString(16)}}`;
  });
  return name === database || new RegExp(`^${source}$`, 'su').test(database);
}
