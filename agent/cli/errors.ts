import { catalogue } from '../../shared/coded-error.js';

export const usageErrors = catalogue(
  {
    repository_not_given: () => 'No repository was given. Use --repo, or set BKP_REPO.',
    password_not_given: () =>
      'No password was given. Set BKP_PASSWORD or BKP_PASSWORD_FILE, or run bkp on a terminal.',
    password_not_typed: () => 'No password was typed, so nothing was done.',
    passwords_differ: () => 'The two passwords differ, so no repository was created.',
    file_unreadable: (purpose: string, cause: string) => `The ${purpose} cannot be read: ${cause}.`,
    file_not_text: (purpose: string, path: string) =>
      `The ${purpose} ${path} is not UTF-8 text. Save it as UTF-8.`,
    tag_reserved: (tag: string) =>
      `The tag ${JSON.stringify(tag)} is not allowed: tags that start with "bkp:" are bkp’s own.`,
    dump_to_terminal: () => 'A folder is dumped as a tar archive. Redirect it to a file or a pipe.',
    interrupted: () => 'Interrupted. Run the command again and it goes on from what was done.',
  },
  { permanent: true },
);
