import {
  MongoBulkWriteError,
  MongoNetworkError,
  MongoOperationTimeoutError,
  MongoServerError,
  MongoServerSelectionError,
  MongoWriteConcernError,
} from 'mongodb';
import { BkpError } from '../../shared/coded-error.js';
import { errors } from '../errors.js';

const DUPLICATE_KEY = 11000;
/** What a member answers around an election. The driver repeats a call once at most, and `updateMany` or `getMore` never. */
const CHANGING_PRIMARY = Object.values({
  CursorNotFound: 43,
  WriteConcernTimeout: 64,
  ShutdownInProgress: 91,
  ReadConcernMajorityNotAvailableYet: 134,
  PrimarySteppedDown: 189,
  NotWritablePrimary: 10107,
  InterruptedAtShutdown: 11600,
  InterruptedDueToReplStateChange: 11602,
  NotPrimaryNoSecondaryOk: 13435,
  NotPrimaryOrSecondary: 13436,
});
const OUTAGES = [
  MongoNetworkError,
  MongoServerSelectionError,
  MongoOperationTimeoutError,
  MongoWriteConcernError,
];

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
  return isOutage(error) ? errors.database_unavailable() : undefined;
}

/** The database is away or between primaries. A write that failed so may still have been made. */
export function isOutage(error: unknown): boolean {
  if (OUTAGES.some((kind) => error instanceof kind)) return true;
  if (!(error instanceof MongoServerError)) return false;
  // A bulk write wraps whatever stopped it.
  return CHANGING_PRIMARY.includes(Number(error.code)) || isOutage(error.errorResponse);
}
