import { status, type ServiceError } from '@grpc/grpc-js';
import { SECOND } from '../../shared/clock.js';
import { openRepository, type Repository } from '../../shared/repository/repository.js';
import { FolderStorage } from '../../shared/storage/folder.js';
import type { Rig } from './coordinator-rig.js';
import { until } from './processes.js';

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
    // As an agent does, it asks again if maintenance came between.
    const { snapshotId } = await until(() =>
      agent.commit(lease, tree, { parentSnapshotId }).catch((error: ServiceError) => {
        if (error.code !== status.UNAVAILABLE) throw error;
        return undefined;
      }),
    );
    await link.report(lease);
    return snapshotId;
  }

  return { id: agent.deviceId, url: `/api/devices/${agent.deviceId}`, folder, backUp };
}
