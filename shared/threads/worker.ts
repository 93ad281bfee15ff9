import { on } from 'node:events';
import { parentPort } from 'node:worker_threads';
import { BkpError, messageOf } from '../coded-error.js';
import { free, movable } from './memory.js';
import {
  type CreateTasks,
  type Failure,
  type Reply,
  type Request,
  type TaskRequest,
  type Tasks,
  type TaskSetName,
} from './protocol.js';

const TASK_SETS: Record<TaskSetName, () => Promise<{ createTasks: CreateTasks }>> = {
  survey: () => import('../backup/survey-tasks.js'),
  backup: () => import('../backup/tasks.js'),
  restore: () => import('../restore/tasks.js'),
  check: () => import('../check/tasks.js'),
};

const port = parentPort!;
const handedOver: Uint8Array[] = [];
let createTasks: CreateTasks;
let tasks: Tasks = {};

function describe(error: unknown): Failure {
  const { code } = error as { code?: string };
  return {
    message: messageOf(error),
    code,
    permanent: error instanceof BkpError ? error.permanent : undefined,
  };
}

function perform(request: TaskRequest): void {
  let reply: Reply;
  try {
    reply = { id: request.id, output: tasks[request.task]!(request.input as never) };
  } catch (error) {
    reply = { id: request.id, failure: describe(error) };
  }
  port.postMessage(reply, movable(handedOver.splice(0)));
  free(request.moved);
}

for await (const [request] of on(port, 'message') as AsyncIterable<[Request]>) {
  if ('task' in request) perform(request);
  else if ('load' in request) ({ createTasks } = await TASK_SETS[request.load]());
  else tasks = createTasks!(request.setup as never, (buffer) => handedOver.push(buffer));
}
