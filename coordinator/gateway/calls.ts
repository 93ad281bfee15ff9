import {
  Metadata,
  status,
  type handleUnaryCall,
  type ServerUnaryCall,
  type StatusObject,
} from '@grpc/grpc-js';
import type { ZodType } from 'zod';
import type { BkpError } from '../../shared/coded-error.js';
import type { Logger } from '../../shared/log.js';
import { ERROR_CODE_METADATA } from '../../shared/protocol.js';
import type { Context } from '../context.js';
import { explainable } from '../database/failures.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { errors, kindOf, type ErrorKind } from '../errors.js';
import { findAgentByCertificate, type Agent } from '../fleet/agents.js';
import { sha256Hex } from '../keys/digest.js';
import { acceptLostRenewal } from '../recovery/renewals.js';

const STATUS_OF: Record<ErrorKind, status> = {
  invalid: status.INVALID_ARGUMENT,
  unauthenticated: status.UNAUTHENTICATED,
  forbidden: status.PERMISSION_DENIED,
  throttled: status.RESOURCE_EXHAUSTED,
  absent: status.NOT_FOUND,
  duplicate: status.ALREADY_EXISTS,
  conflict: status.FAILED_PRECONDITION,
  superseded: status.ABORTED,
  unavailable: status.UNAVAILABLE,
};

/** Details travel percent-encoded in an HTTP/2 header, and a header that is too large resets the call. */
const MAX_DETAILS_LENGTH = 800;

type Call = Pick<ServerUnaryCall<unknown, unknown>, 'getAuthContext'>;

/** The status that proto/bkp/v1/enrollment.proto promises for an error. */
export function statusFor(error: unknown, log: Logger): StatusObject {
  const known = explainable(error);
  const metadata = new Metadata();
  metadata.set(ERROR_CODE_METADATA, known?.code ?? 'internal');
  if (!known) {
    log.error({ err: error }, "An agent's call failed");
    return { code: status.INTERNAL, details: 'The coordinator failed; its log has the cause.', metadata };
  }
  return {
    code: codeFor(known),
    details: known.message.slice(0, MAX_DETAILS_LENGTH).toWellFormed(),
    metadata,
  };
}

function codeFor(error: BkpError): status {
  const kind = kindOf(error);
  if (kind) return STATUS_OF[kind];
  if (error.code === 'snapshot_data_missing') return status.DATA_LOSS;
  return error.permanent ? status.FAILED_PRECONDITION : status.UNAVAILABLE;
}

export function unary<Request, Response>(
  log: Logger,
  handle: (request: Request, call: Call) => Promise<Response>,
): handleUnaryCall<Request, Response> {
  return (call, reply) => {
    handle(call.request, call).then(
      (response) => reply(null, response),
      (error: unknown) => reply(statusFor(error, log)),
    );
  };
}

/** Who is calling. Asked of the database on every call, so that a revocation holds on open connections too. */
export async function identify(context: Context, call: Call): Promise<{ agent: Agent; fingerprint: string }> {
  const certificate = call.getAuthContext().sslPeerCertificate;
  if (!certificate) throw errors.agent_unknown();
  const fingerprint = sha256Hex(certificate.raw);
  const find = (): Promise<Agent | null> => findAgentByCertificate(context, fingerprint);
  const agent = (await find()) ?? (await acceptLostRenewal(context, certificate).then(find));
  if (!agent) throw errors.agent_unknown();
  return { agent, fingerprint };
}

export function checked<T>(schema: ZodType<T>, request: unknown): T {
  const parsed = schema.safeParse(request);
  if (!parsed.success) throw errors.invalid_request(describeIssues(parsed.error));
  return parsed.data;
}
