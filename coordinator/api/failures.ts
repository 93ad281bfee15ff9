import { hasZodFastifySchemaValidationErrors } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { hasCode, messageOf, type BkpError } from '../../shared/coded-error.js';
import { explainable } from '../database/failures.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { errors, kindOf, type ErrorKind } from '../errors.js';

export const MAX_BODY_BYTES = 1024 * 1024;

const STATUS_OF: Record<ErrorKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  throttled: 429,
  absent: 404,
  duplicate: 409,
  conflict: 409,
  superseded: 409,
  unavailable: 503,
};

export const errorBody = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

export type ErrorReply = z.infer<typeof errorBody> & { status: number };

export function describeFailure(error: unknown, bodyLimit = MAX_BODY_BYTES): ErrorReply {
  const known = explainable(error) ?? badRequest(error, bodyLimit);
  const kind = known && kindOf(known);
  if (!known) {
    return {
      status: 500,
      error: { code: 'internal', message: 'The coordinator failed; its log has the cause.' },
    };
  }
  const status = kind ? STATUS_OF[kind] : known.permanent ? 500 : 503;
  return { status, error: { code: known.code, message: known.message } };
}

/** Fastify's own refusals, in our words. */
function badRequest(error: unknown, bodyLimit: number): BkpError | undefined {
  if (hasZodFastifySchemaValidationErrors(error)) {
    const issues = error.validation.map(({ instancePath, message }) => ({
      path: instancePath.split('/').filter(Boolean),
      message: message ?? 'is not valid',
    }));
    return errors.invalid_request(describeIssues({ issues }));
  }
  if (hasCode(error, 'FST_ERR_CTP_BODY_TOO_LARGE')) {
    return errors.invalid_request(`its body may have at most ${bodyLimit} bytes`);
  }
  if (hasCode(error, 'FST_ERR_CTP_INVALID_MEDIA_TYPE')) {
    return errors.invalid_request('its body must be JSON, sent with "Content-Type: application/json"');
  }
  const isCallersFault = error instanceof Error && 'statusCode' in error && Number(error.statusCode) < 500;
  return isCallersFault ? errors.invalid_request(messageOf(error)) : undefined;
}
