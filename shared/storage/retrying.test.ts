import { expect, test, vi } from 'vitest';
import { scratchFolder } from '../../test/harness/scratch.js';
import { confirmDamage } from '../repository/damage.js';
import type { Repository } from '../repository/repository.js';
import { storageErrors } from './errors.js';
import { FolderStorage } from './folder.js';
import { withRetries } from './retrying.js';

const outage = storageErrors.storage_unavailable('here', 'the link is down');
const data = Buffer.from('data');

test('a failure that can pass is tried again, and one that cannot is not', async () => {
  const folder = new FolderStorage(scratchFolder());
  const read = vi.spyOn(folder, 'read').mockRejectedValueOnce(outage);
  await expect(withRetries(folder).read('key')).rejects.toMatchObject({ code: 'object_missing' });
  expect(read).toHaveBeenCalledTimes(2);
});

test('patience ends with the last failure', async () => {
  const folder = new FolderStorage(scratchFolder());
  vi.spyOn(folder, 'read').mockRejectedValue(outage);
  await expect(withRetries(folder, { patience: 1 }).read('key')).rejects.toBe(outage);
});

test('an outage that ends just after patience does is not taken for damage, as a bad sector is', async () => {
  const folder = new FolderStorage(scratchFolder());
  for (const key of ['config', 'key']) await folder.create(key, data);
  const storage = withRetries(folder, { patience: 0 });
  const judge = () => storage.read('key').catch((error) => confirmDamage({ storage } as Repository, error));
  const read = vi.spyOn(folder, 'read').mockRejectedValueOnce(outage);
  await expect(judge()).rejects.toBe(outage);

  read.mockImplementation((key) => (key === 'config' ? Promise.resolve(data) : Promise.reject(outage)));
  await expect(judge()).resolves.toBeUndefined();
});

test("a write whose answer was lost succeeds, but not on someone else's object", async () => {
  const folder = new FolderStorage(scratchFolder());
  await folder.create('key', data);
  const create = vi.spyOn(folder, 'create').mockRejectedValueOnce(outage);
  await withRetries(folder).create('key', data);

  create.mockRejectedValueOnce(outage);
  await expect(withRetries(folder).create('key', Buffer.from('other'))).rejects.toMatchObject({
    code: 'object_exists',
  });
});
