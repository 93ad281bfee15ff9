import { SECOND } from '../../shared/clock.js';
import { openRepository, type Repository } from '../../shared/repository/repository.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import type { Rig } from './coordinator-rig.js';

/** A device that stores its packs straight into the rig's folder, and commits them as an agent does. */
export async function addRigDevice(rig: Rig) {
  const agent = await rig.addAgent();
  const link = await agent.connect();
  const folder = rig.repositoryFolder(agent.deviceId);

  /** `store` writes the packs and gives the tree. */
  async function backUp(store: (repository: Repository) => Promise<string>, parentSnapshotId = '') {
    rig.clock.advance(SECOND);
    await rig.run(agent.deviceId);
    const lease = (await link.next('job')).lease!;
    const tree = await store(await openRepository(new FolderStorage(folder), (await agent.open()).password));
    const { snapshotId } = await agent.commit(lease, tree, { parentSnapshotId });
    await link.report(lease);
    return snapshotId;
  }

  return { id: agent.deviceId, url: `/api/devices/${agent.deviceId}`, folder, backUp };
}
