import { ObjectId } from 'mongodb';

export const ID_PATTERN = /^[0-9a-f]{24}$/;

/** Ids sort by the second in which they were made, so lists page by id. */
export function newId(): string {
  return new ObjectId().toHexString();
}
