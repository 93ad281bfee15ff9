import { Collection } from 'mongodb';
import { expect, test } from 'vitest';
import { migrate } from '../../coordinator/database/migrations.js';
import { useRig } from '../harness/coordinator-rig.js';

const rig = useRig();

test('the first release’s database gains the indexes of a new one', async () => {
  const { db } = rig.context;
  const collections = Object.values(db).filter((one) => one instanceof Collection);
  const indexes = async () => {
    const all = collections.map(async (one) =>
      (await one.indexes().catch(() => [])).map(({ name }) => `${one.collectionName} ${name}`),
    );
    return (await Promise.all(all)).flat().sort();
  };
  const whole = await indexes();
  await Promise.allSettled(collections.map((one) => one.dropIndexes()));
  await db.singletons.updateOne({ _id: 'schema_version' }, { $set: { value: 0 } });
  await migrate(db, 1);
  expect((await indexes()).length).toBeLessThan(whole.length);
  await migrate(db);
  expect(await indexes()).toEqual(whole);
});
