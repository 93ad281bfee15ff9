import { Timestamp, type ChangeStream, type Collection } from 'mongodb';

/** Too much has changed to list, or it is not known what has. Read it all again. */
export const EVERYTHING = 'everything';

interface Change {
  operationType: string;
  documentKey?: { _id: string };
}

const LISTED = ['insert', 'update', 'replace'];
const BATCH = 2000;

/** Tells which documents any coordinator has changed, so that what is kept of them in memory can be exact. */
export class ChangeFeed<Stored extends { _id: string }> {
  private stream: ChangeStream<Stored, Change> | undefined;

  /** More than `most` changes count as everything. With `fields`, an update counts only if it sets one, as a whole. */
  constructor(
    private readonly collection: Collection<Stored>,
    private readonly most: number,
    private readonly fields?: (keyof Stored & string)[],
  ) {}

  /**
   * Has `catchUp` read what was written since the last call, which includes every write that has been
   * acknowledged. One call at a time.
   */
  async follow<Result>(catchUp: (ids: string[] | typeof EVERYTHING) => Promise<Result>): Promise<Result> {
    try {
      // Whatever broke the stream, such as an oplog that has moved on, a new one mends it or fails aloud.
      const ids = this.stream && (await drain(this.stream, this.most).catch(() => undefined));
      if (!ids) await this.reopen();
      return await catchUp(ids ?? EVERYTHING);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** The next call gives everything. */
  private async close(): Promise<void> {
    const { stream } = this;
    this.stream = undefined;
    await stream?.close().catch(() => undefined);
  }

  private async reopen(): Promise<void> {
    await this.close();
    // In this form MongoDB tests the oplog itself, and makes no event of the other updates.
    const setting = this.fields?.map((field) => ({
      [`updateDescription.updatedFields.${field}`]: { $exists: true },
    }));
    const pipeline = [
      { $match: setting ? { $or: [{ operationType: { $ne: 'update' } }, ...setting] } : {} },
      { $project: { operationType: 1, documentKey: 1 } },
    ];
    // By itself a stream starts after the newest write, which reads do not show until a majority has it.
    const session = this.collection.db.client.startSession();
    await this.collection
      .findOne({}, { session, projection: { _id: 1 } })
      .finally(() => session.endSession());
    const read = session.operationTime;
    const startAtOperationTime = read && new Timestamp({ t: read.t, i: read.i + 1 });
    const options = { startAtOperationTime, maxAwaitTimeMS: 0, batchSize: BATCH };
    this.stream = this.collection.watch<Stored, Change>(pipeline, options);
    // It starts with its first read.
    await this.stream.tryNext();
  }
}

async function drain(
  stream: { tryNext(): Promise<Change | null> },
  most: number,
): Promise<string[] | undefined> {
  const ids = new Set<string>();
  for (let change = await stream.tryNext(); change; change = await stream.tryNext()) {
    if (!change.documentKey || !LISTED.includes(change.operationType) || ids.size >= most) return;
    ids.add(change.documentKey._id);
  }
  return [...ids];
}
