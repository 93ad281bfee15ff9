import type { Collections, Singletons } from './collections.js';
import { unlessDuplicate } from './failures.js';

export async function readSingleton<Name extends keyof Singletons>(
  db: Collections,
  name: Name,
): Promise<Singletons[Name] | undefined> {
  return (await db.singletons.findOne({ _id: name }))?.value as Singletons[Name] | undefined;
}

/** The stored value, made first if there is none. Coordinators that race all get the winner's. */
export async function establishSingleton<Name extends keyof Singletons>(
  db: Collections,
  name: Name,
  make: () => Singletons[Name] | Promise<Singletons[Name]>,
): Promise<Singletons[Name]> {
  for (;;) {
    const stored = await readSingleton(db, name);
    if (stored !== undefined) return stored;
    await unlessDuplicate(db.singletons.insertOne({ _id: name, value: await make() }));
  }
}

export async function writeSingleton<Name extends keyof Singletons>(
  db: Collections,
  name: Name,
  value: Singletons[Name],
): Promise<void> {
  await db.singletons.updateOne({ _id: name }, { $set: { value } }, { upsert: true });
}
