import { ReadConcern, type Document, type MongoClient, type ObjectId } from 'mongodb';

interface Heartbeat {
  isWritablePrimary?: boolean;
  electionId?: ObjectId;
  lastWrite?: { opTime: { ts: unknown } };
}

/**
 * The read concern `majority`, so that nothing is read that can roll back. By itself that can miss acknowledged
 * writes just after an election (SERVER-53813), so a read also waits until the new primary's first write is committed.
 */
export class SettledReads extends ReadConcern {
  private election = '';
  private afterClusterTime: unknown;

  /** Before the client connects. */
  constructor(client: MongoClient) {
    super('majority');
    client.on('serverHeartbeatSucceeded', ({ reply }) => {
      const { isWritablePrimary, electionId, lastWrite } = reply as Heartbeat;
      if (!isWritablePrimary || !electionId || electionId.toHexString() <= this.election) return;
      this.election = electionId.toHexString();
      this.afterClusterTime = lastWrite?.opTime.ts;
    });
  }

  /** The driver sends this for a `find`, and `toBSON` for other reads. */
  override toJSON(): Document {
    const { level, afterClusterTime } = this;
    return { level, ...(afterClusterTime !== undefined && { afterClusterTime }) };
  }

  toBSON(): Document {
    return this.toJSON();
  }
}
