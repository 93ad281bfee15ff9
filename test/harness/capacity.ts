import type { CoordinatorApi } from './coordinator-api.js';

export interface ApiUsage {
  bytes: number;
  objects: number;
  sampled_at: string;
  trend: { basis: string; bytes_per_day: number | null };
  free_bytes?: number | null;
  saturation?: { date: string; days: number } | null;
}

export interface ApiEstimate {
  basis: string;
  bytes_per_run: number;
  runs_per_month: number;
  raw: { months_1: number; months_6: number; months_12: number };
  steady_state_bytes: number;
  steady_state_parts: Record<string, number>;
}

/** Forces a sample, and asks again for as long as a busy machine answers that it is still walking. */
export async function sample(api: CoordinatorApi, query = '') {
  for (;;) {
    const answer = await api.post<ApiUsage | { status: 'walking' }>(`/api/storage/sample${query}`);
    if ('bytes' in answer) return answer;
  }
}
