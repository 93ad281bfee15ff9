import createFetchClient, { type Middleware } from 'openapi-fetch';
import createQueryClient from 'openapi-react-query';
import type { paths } from './generated.js';

/** A request that the coordinator refused, or that never reached it, in which case `status` is 0. */
export class ApiFailure extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, status: number): boolean {
  return error instanceof ApiFailure && error.status === status;
}

const throwFailures: Middleware = {
  async onResponse({ response }) {
    if (response.ok) return;
    // A proxy in front of the coordinator answers with pages of its own.
    const body = (await response.json().catch(() => null)) as { error?: Partial<ApiFailure> } | null;
    const { code = 'unexpected', message = `The server answered ${response.status}.` } = body?.error ?? {};
    throw new ApiFailure(response.status, code, message);
  },
  onError: () => new ApiFailure(0, 'unreachable', 'The coordinator cannot be reached.'),
};

/** For single requests. Any answer but a success is thrown as an `ApiFailure`. */
export const client = createFetchClient<paths>({ headers: { 'X-Bkp-Console': '1' } });
client.use(throwFailures);

/** The same routes as hooks: `api.useQuery` and `api.useMutation`. */
export const api = createQueryClient(client);
