import { Option, type Command } from 'commander';
import type { EnrollFlags } from './cli/enroll.js';
import { POLICY_FLAGS } from './cli/policy-flags.js';
import { addLimitFlags, collect } from './cli/repository-commands.js';

const FOLDER_HELP = `
The agent's state and policy.json are in BKP_AGENT_DIR: by default /var/lib/bkp-agent for root,
and ~/.local/share/bkp-agent for other users.`;

/** The commands of a device under a coordinator. Each one's code is loaded only when it runs. */
export function registerAgentCommands(program: Command): void {
  const enroll = program
    .command('enroll')
    .description('join this device to a coordinator')
    .argument('[token]', 'the enrolment token; else it is read from standard input, out of the process list')
    .option('--force', 'replace an earlier enrolment')
    .option('--json', 'print the result as one JSON document')
    .addHelpText(
      'after',
      `\nBy default the coordinator may have any file read, and may restore only inside the agent's folder.\nThe --allow and --confine flags can be repeated. In place of a program, command, host or plugin, '*' allows any.${FOLDER_HELP}`,
    )
    .action(async (token: string | undefined, flags: EnrollFlags) =>
      (await import('./cli/enroll.js')).run(token, flags),
    );
  for (const { flag, help } of POLICY_FLAGS) enroll.option(flag, help, collect);
  addLimitFlags(enroll).addOption(
    new Option('--priority <level>', 'the CPU and disk priority of backups; low unless set').choices([
      'low',
      'normal',
    ]),
  );

  program
    .command('agent')
    .description('stay connected to the coordinator, and run its backups and restores')
    .addHelpText('after', FOLDER_HELP)
    .action(async () => (await import('./serve.js')).serve());

  program
    .command('status')
    .description('show what this device’s agent is doing')
    .option('--json', 'print the result as one JSON document')
    .addHelpText('after', FOLDER_HELP)
    .action(async (flags: { json?: boolean }) => (await import('./cli/status.js')).run(flags));
}
