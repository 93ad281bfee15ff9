/** What the admin API answered. Tests say which shape they expect. */
export interface ApiReply<Body> {
  status: number;
  body: Body;
}

export interface ApiError {
  error: { code: string; message: string };
}

export interface ApiPage<Item> {
  items: Item[];
  next: string | null;
}

export interface ApiJob {
  id: string;
  kind: string;
  state: 'pending' | 'running' | 'succeeded' | 'failed' | 'canceled';
  attempts: number;
  error: string | null;
  error_code: string | null;
  warnings: string[];
  files: number | null;
  bytes_total: number | null;
  bytes_transferred: number | null;
  bytes_stored: number | null;
  snapshots: { id: string; source: string; complete: boolean }[];
  progress: { files_done: number; bytes_done: number } | null;
  restored_to: string | null;
}

/** A client of the admin API. */
export class CoordinatorApi {
  constructor(
    readonly url: string,
    readonly token: string,
  ) {}

  protected credentials(): Record<string, string> {
    return { authorization: `Bearer ${this.token}` };
  }

  /** Bytes are sent as they are, as CSV, and any other body as JSON. */
  fetch(method: string, path: string, body?: unknown) {
    const isBytes = body instanceof Uint8Array;
    return fetch(this.url + path, {
      method,
      headers: {
        ...this.credentials(),
        // A kept-alive connection would outlive a coordinator that a test kills.
        connection: 'close',
        ...(body === undefined ? {} : { 'content-type': isBytes ? 'text/csv' : 'application/json' }),
      },
      body: isBytes ? new Uint8Array(body) : JSON.stringify(body),
    });
  }

  async request<Body = ApiError>(method: string, path: string, body?: unknown): Promise<ApiReply<Body>> {
    const response = await this.fetch(method, path, body);
    const text = await response.text();
    return { status: response.status, body: (text ? JSON.parse(text) : undefined) as Body };
  }

  /** The body of a request that must succeed. */
  async call<Body = { id: string }>(method: string, path: string, body?: unknown): Promise<Body> {
    const reply = await this.request<Body>(method, path, body);
    if (reply.status >= 300) {
      throw new Error(`${method} ${path} answered ${reply.status}: ${JSON.stringify(reply.body)}`);
    }
    return reply.body;
  }

  get<Body>(path: string) {
    return this.call<Body>('GET', path);
  }

  post<Body = { id: string }>(path: string, body?: unknown) {
    return this.call<Body>('POST', path, body);
  }

  job(id: string) {
    return this.get<ApiJob>(`/api/jobs/${id}`);
  }

  /** The job, once it has succeeded, failed or been canceled. */
  async finishedJob(id: string) {
    for (;;) {
      const job = await this.job(id);
      if (job.state !== 'pending' && job.state !== 'running') return job;
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  }
}
