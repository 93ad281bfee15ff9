import { InvalidArgumentError, type Command } from 'commander';
import { DAY, systemClock } from '../../shared/clock.js';
import { ROLES } from '../access/principal.js';
import type { AuditView } from '../api/routes/audit.js';
import type { TokenView } from '../api/routes/tokens.js';
import { apiCommand, warn, type Session } from './session.js';
import { minuteOf, table } from './table.js';

export function addAccessCommands(program: Command): void {
  const tokens = program.command('tokens').description('list, make and revoke API tokens');
  apiCommand(tokens, 'list', 'list tokens', listTokens);
  apiCommand(tokens, 'add <name>', 'make a token, confined to --customer if that is given', addToken)
    .addOption(tokens.createOption('--role <role>', 'what it may do').choices(ROLES).makeOptionMandatory())
    .option('--days <days>', 'how long it lasts, or "never"; by default a year', (text) =>
      text === 'never' ? text : count(text),
    );
  apiCommand(
    tokens,
    'revoke <id>',
    'revoke a token, and those made with it',
    async (session, _, id: string) => {
      await session.api.call('DELETE', session.route(`tokens/${encodeURIComponent(id)}`));
      session.print({ id }, [`Revoked ${id}, and any token made with it.`]);
    },
  );

  apiCommand(program, 'audit', 'show the audit log, newest first', showAudit)
    .option('--since <date>', 'from this ISO 8601 date or time')
    .option('--limit <count>', 'how many entries', count, 50);
}

function count(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

async function listTokens(session: Session): Promise<void> {
  const all = await session.api.list<TokenView>(session.route('tokens'));
  const customerName = await session.customerNames();
  const lines = table(all, {
    ID: (token) => token.id,
    NAME: (token) => token.name,
    ROLE: (token) => token.role,
    CUSTOMER: (token) => customerName(token.tenant) ?? '(all)',
    STATE: (token) => token.state,
    EXPIRES: (token) => minuteOf(token.expires_at) ?? 'never',
  });
  session.print(all, lines);
}

async function addToken(
  session: Session,
  { role, days }: { role: string; days?: number | 'never' },
  name: string,
): Promise<void> {
  const expires_at = days === 'never' ? null : days && new Date(systemClock.now().getTime() + days * DAY);
  const made = await session.api.call<TokenView & { token: string }>('POST', session.route('tokens'), {
    name,
    role,
    expires_at,
  });
  session.print(made, [made.token]);
  warn(
    `This is the only time that the token is shown. Its id is ${made.id}; it expires ${minuteOf(made.expires_at) ?? 'never'}.`,
  );
}

async function showAudit(
  session: Session,
  { since, limit }: { since?: string; limit: number },
): Promise<void> {
  const entries = await session.api.list<AuditView>(session.route('audit', { since }), limit);
  const customerName = await session.customerNames();
  const lines = table(entries, {
    TIME: (entry) => minuteOf(entry.time),
    BY: (entry) => entry.actor.name,
    CUSTOMER: (entry) => customerName(entry.tenant),
    ACTION: (entry) => entry.action,
    TARGET: (entry) => entry.target,
    RESULT: (entry) => entry.error_code ?? entry.status ?? 'unfinished',
  });
  session.print(entries, lines);
}
