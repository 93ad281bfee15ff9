import { usageErrors } from './errors.js';
import { readTextFile } from './text-file.js';

/** From the environment, or else the terminal. A `new` one is asked for twice, since a typo would lose the backups. */
export async function readPassword(kind: 'new' | 'existing'): Promise<string> {
  const { BKP_PASSWORD, BKP_PASSWORD_FILE } = process.env;
  if (BKP_PASSWORD) return BKP_PASSWORD;
  // Trimmed as restic trims it, so that one file serves both tools.
  if (BKP_PASSWORD_FILE) return readTextFile(BKP_PASSWORD_FILE, 'password file').trim();
  if (!process.stdin.isTTY) throw usageErrors.password_not_given();

  const { default: prompt } = await import('@inquirer/password');
  const ask = (message: string): Promise<string> =>
    prompt({ message }, { output: process.stderr }).catch((error: Error) => {
      throw error.name === 'ExitPromptError' ? usageErrors.password_not_typed() : error;
    });
  if (kind === 'existing') return ask('Repository password:');
  const password = await ask('Password for the new repository:');
  if ((await ask('Again:')) !== password) throw usageErrors.passwords_differ();
  return password;
}
