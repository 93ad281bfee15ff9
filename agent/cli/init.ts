import { initRepository } from '../../shared/repository/repository.js';
import { givenStorage, type CommonOptions } from './open.js';
import { printJson, printLines } from './output.js';
import { readPassword } from './password.js';

export async function run(options: CommonOptions): Promise<void> {
  const storage = await givenStorage(options);
  const { id } = await initRepository(storage, await readPassword('new'));
  if (options.json) return printJson({ id, repository: storage.location });
  printLines(
    `Created a repository at ${storage.location}.`,
    'Keep its password somewhere safe: without it, nothing can be restored.',
  );
}
