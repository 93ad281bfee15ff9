import type { Command } from 'commander';
import { apiCommand, type Customer } from './session.js';
import { table } from './table.js';

export function addCustomerCommands(program: Command): void {
  const customers = program.command('customers').description('list and add customers');

  apiCommand(customers, 'list', 'list customers', async (session) => {
    const all = await session.api.list<Customer>(session.route('tenants'));
    session.print(
      all,
      table(all, { ID: (one) => one.id, NAME: (one) => one.name, ZONE: (one) => one.timezone }),
    );
  });

  apiCommand(
    customers,
    'add <name>',
    'add a customer',
    async (session, { timezone }: { timezone?: string }, name: string) => {
      const added = await session.api.call<Customer>('POST', '/api/tenants', { name, timezone });
      session.print(added, [`Added the customer ${added.name} (${added.id}).`]);
    },
  ).option('--timezone <zone>', 'the zone of its reports, such as Europe/Paris');
}
