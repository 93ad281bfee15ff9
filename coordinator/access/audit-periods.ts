import type { Collection, Filter } from 'mongodb';
import { pageFrom, type Page, type PageRequest } from '../database/paging.js';
import { errors } from '../errors.js';
import type { AuditEntry } from './audit.js';

/** Newest first by time, since in the order of ids all that came after the period would be read first. */
export async function findInPeriod(
  audit: Collection<AuditEntry>,
  filter: Filter<AuditEntry>,
  period: { $gte?: Date; $lt?: Date },
  { cursor, limit }: PageRequest,
): Promise<Page<AuditEntry>> {
  const conditions: Filter<AuditEntry>[] = [filter, { time: period }];
  if (cursor !== undefined) {
    const last = await audit.findOne({ ...filter, _id: cursor });
    if (!last) throw errors.invalid_request('cursor: must be the "next" of an earlier page');
    conditions.push({ time: { $lte: last.time }, $nor: [{ time: last.time, _id: { $gte: cursor } }] });
  }
  const found = audit.find({ $and: conditions }, { sort: { time: -1, _id: -1 }, limit: limit + 1 });
  return pageFrom(await found.toArray(), limit);
}
