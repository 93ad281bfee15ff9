import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { ApiPage } from '../../harness/coordinator-api.js';
import type { TestCoordinator } from '../../harness/coordinator.js';
import { ManagedDevice } from '../managed-device.js';
import { withCoordinator } from '../servers.js';
import { FAR, withDistantMinio } from './distance.js';
import { DOCUMENTS, documentsIn, editOne } from './documents.js';
import { Growth } from './growth.js';

/** What the console asks of a coordinator, about a large snapshot. */
export async function benchBrowsing(scratch: string) {
  const table = new Growth('Through the coordinator', DOCUMENTS, 'files');

  async function browse({ api }: TestCoordinator, device: ManagedDevice, source: string, where: string) {
    async function time(name: string, work: () => Promise<unknown>) {
      const start = performance.now();
      await work();
      table.add(name + where, { wallSeconds: (performance.now() - start) / 1000 });
    }
    async function allPages(path: string, query: Record<string, string>) {
      let items = 0;
      for (let cursor: string | null = ''; cursor !== null;) {
        const page: ApiPage<unknown> = await api.get(
          device.route(path, { ...query, ...(cursor && { cursor }) }),
        );
        [items, cursor] = [items + page.items.length, page.next];
      }
      if (items === 0) throw new Error(`${path} found nothing.`);
    }
    async function download(path: string) {
      const response = await api.fetch('GET', device.route('/snapshots/latest/download', { path }));
      if (!response.ok) throw new Error(await response.text());
      await response.body!.pipeTo(new WritableStream());
    }

    await device.backUp();
    const { id: base } = await api.get<{ id: string }>(device.route('/snapshots/latest'));
    const edited = editOne(source);
    await device.backUp();
    await time('The first folder', () => allPages('/snapshots/latest/entries', { path: source }));
    await time('The next folder', () =>
      allPages('/snapshots/latest/entries', { path: join(source, '1/20') }),
    );
    await time('Search it all', () => allPages('/snapshots/latest/search', { q: '777' }));
    await time('Compare two snapshots', () => allPages('/snapshots/latest/diff', { base }));
    await time('A file’s versions', () => allPages('/versions', { path: edited }));
    await time('Download a file', () => download(edited));
    await time('Download it all', () => download(source));
    await table.commandsWith(device.settings, {}, where)('status');
  }

  const browseEachSize = (where: string) => async (coordinator: TestCoordinator) => {
    for (const files of table.sizes) {
      const [source, home] = [documentsIn(scratch, files), mkdtempSync(join(scratch, 'device-'))];
      await ManagedDevice.with(coordinator, { source, home }, (device) =>
        browse(coordinator, device, source, where),
      );
    }
  };
  await withCoordinator({}, browseEachSize(''));
  await withDistantMinio(({ env, lockedUrl }) =>
    withCoordinator({ ...env, BKP_STORAGE_URL: `${lockedUrl}/fleet` }, browseEachSize(FAR)),
  );
  table.print();
}
