import { MongoBulkWriteError, MongoNetworkError, MongoServerError, MongoServerSelectionError } from 'mongodb';
import { BkpError } from '../../shared/coded-error.js';
import { errors } from '../errors.js';

const DUPLICATE_KEY = 11000;

/** Whether a unique index, and nothing else, refused a write. That is how races are lost here. */
export function isDuplicate(error: unknown): boolean {
  if (error instanceof MongoBulkWriteError) {
    const refusals = [error.writeErrors].flat();
    const allDuplicates = refusals.length > 0 && refusals.every(({ code }) => code === DUPLICATE_KEY);
    return allDuplicates && !error.result.getWriteConcernError();
  }
  return error instanceof MongoServerError && error.code === DUPLICATE_KEY;
}

/** The write's result, or undefined if a unique index refused it. */
export async function unlessDuplicate<T>(write: Promise<T>): Promise<T | undefined> {
  try {
    return await write;
  } catch (error) {
    if (isDuplicate(error)) return undefined;
    throw error;
  }
}

/** The error as a caller may see it, or undefined if it is a fault of ours that belongs in the log only. */
export function explainable(error: unknown): BkpError | undefined {
  if (error instanceof BkpError) return error;
  const unreachable = error instanceof MongoNetworkError || error instanceof MongoServerSelectionError;
  return unreachable ? errors.database_unavailable() : undefined;
}
