import { Metadata, status, type CallOptions, type ClientUnaryCall, type ServiceError } from '@grpc/grpc-js';
import { MINUTE } from '../../shared/clock.js';
import { BkpError } from '../../shared/coded-error.js';
import { ERROR_CODE_METADATA } from '../../shared/protocol.js';
import { agentErrors } from '../errors.js';

const PERMANENT = [
  status.UNAUTHENTICATED,
  status.PERMISSION_DENIED,
  status.INVALID_ARGUMENT,
  status.NOT_FOUND,
  status.ALREADY_EXISTS,
  status.FAILED_PRECONDITION,
];
const ENDS_ATTEMPT = [status.ABORTED, status.DATA_LOSS];

/** Repeating the call is useless, but a new attempt at the job may well succeed. */
export class AttemptOver extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A failed call as an error of ours, by the rules in enrollment.proto. */
export function explainStatus(address: string, error: ServiceError): Error {
  const ourCode = error.metadata.get(ERROR_CODE_METADATA)[0]?.toString();
  const code = ourCode ?? status[error.code].toLowerCase();
  if (ENDS_ATTEMPT.includes(error.code)) return new AttemptOver(code, error.details);
  if (PERMANENT.includes(error.code)) return new BkpError(code, error.details, true);
  if (ourCode !== undefined || error.code === status.UNIMPLEMENTED)
    return new BkpError(code, error.details, false);
  return agentErrors.coordinator_unreachable(address, error.details.replace(/\.? Resolution note: $/, ''));
}

type UnaryMethod<Request, Response> = (
  request: Request,
  metadata: Metadata,
  options: CallOptions,
  callback: (error: ServiceError | null, response: Response) => void,
) => ClientUnaryCall;

export interface CallSettings {
  address: string;
  signal?: AbortSignal;
  /** In milliseconds. */
  timeout?: number;
}

/** Makes one attempt at a call. `method` must be bound to its client. */
export function call<Request, Response>(
  method: UnaryMethod<Request, Response>,
  request: Request,
  { address, signal, timeout = MINUTE }: CallSettings,
): Promise<Response> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const cancel = (): void => pending.cancel();
    const pending = method(request, new Metadata(), { deadline: Date.now() + timeout }, (error, response) => {
      signal?.removeEventListener('abort', cancel);
      if (!error) resolve(response);
      else reject(signal?.aborted ? (signal.reason as Error) : explainStatus(address, error));
    });
    signal?.addEventListener('abort', cancel);
  });
}

/** A field that the protocol promises, though proto3 cannot say so. */
export function present<T>(field: T | undefined, name: string): T {
  if (field === undefined) throw agentErrors.message_invalid(name);
  return field;
}
