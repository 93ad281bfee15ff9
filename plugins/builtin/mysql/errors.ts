import { catalogue } from '../../sdk/index.js';

export const errors = catalogue(
  {
    accounts_unreadable: () =>
      'The accounts cannot be saved, since the user lacks SELECT on mysql.*. To leave them out, set accounts to false.',
    wrong_tools: (program: string, server: string) =>
      `The server is ${server} and ${program} is not, so its dump might not load. Install ${server}'s client programs, or name them in client_program and dump_program.`,
    privileges_missing: (privileges: string[], place: string) =>
      `The user lacks ${privileges.join(', ')} on ${place}, and so would not see all that there is. Grant that.`,
    cannot_load: (privileges: string[], database: string) =>
      `The user lacks ${privileges.join(', ')} on ${JSON.stringify(database)}, which a restore needs. Nothing was changed.`,
    non_transactional_tables: (tables: string[]) =>
      `Tables such as ${tables.join(', ')} have no transactions, so only a lock makes their dump consistent. Convert them to InnoDB, or set non_transactional_tables to lock.`,
  },
  { permanent: true },
);
