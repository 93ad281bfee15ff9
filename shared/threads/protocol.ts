export type TaskSetName = 'survey' | 'backup' | 'restore' | 'check';

/** Marks memory in a task's result to be moved to the main thread instead of copied. */
export type HandOver = (buffer: Uint8Array) => void;

export type Tasks = Record<string, (input: never) => unknown>;

/** What each task module exports. It is called once per thread, with the pool's setup. */
export type CreateTasks = (setup: never, handOver: HandOver) => Tasks;

export interface TaskRequest {
  id: number;
  task: string;
  input: unknown;
  moved: ArrayBuffer[];
}

export type Request = { load: TaskSetName } | { setup: unknown } | TaskRequest;

export interface Failure {
  message: string;
  code?: string;
  /** Present if it was one of our own errors. */
  permanent?: boolean;
}

export type Reply = { id: number; output: unknown } | { id: number; failure: Failure };
