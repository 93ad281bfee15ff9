import type { Collections } from './collections.js';

/** For the filters that match few of many, which would otherwise read a whole collection to fill a page. */
export function createListIndexes(db: Collections): Promise<unknown> {
  const restores = { partialFilterExpression: { kind: 'restore' } };
  const retired = { partialFilterExpression: { deleted: true } };
  const refused = { partialFilterExpression: { status: { $gte: 400 } } };
  const linked = { partialFilterExpression: { link_id: { $type: 'string' } } };
  return Promise.all([
    db.jobs.createIndexes([
      { key: { state: 1, _id: 1 } },
      { key: { tenant_id: 1, state: 1, _id: 1 } },
      { key: { kind: 1, _id: 1 }, ...restores },
      { key: { tenant_id: 1, kind: 1, _id: 1 }, ...restores },
    ]),
    db.devices.createIndexes([
      { key: { profile_id: 1, _id: 1 } },
      { key: { deleted: 1, _id: 1 }, ...retired },
      { key: { tenant_id: 1, deleted: 1, _id: 1 }, ...retired },
    ]),
    db.agents.createIndexes([
      { key: { 'plugins.name': 1 }, sparse: true },
      { key: { _id: 1, link_id: 1 }, ...linked },
      { key: { tenant_id: 1, _id: 1, link_id: 1 }, ...linked },
    ]),
    db.audit.createIndexes([
      { key: { time: 1, _id: 1 } },
      { key: { tenant_id: 1, time: 1, _id: 1 } },
      { key: { _id: 1, status: 1 }, ...refused },
      { key: { tenant_id: 1, _id: 1, status: 1 }, ...refused },
    ]),
  ]);
}
