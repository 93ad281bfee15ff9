import { parentPort, workerData } from 'node:worker_threads';
import { BkpError, messageOf } from '../coded-error.js';
import { free, movable } from './memory.js';
import {
  type CreateTasks,
  type Failure,
  type Reply,
  type Request,
  type Tasks,
  type TaskSetName,
} from './protocol.js';

const TASK_SETS: Record<TaskSetName, () => Promise<{ createTasks: CreateTasks }>> = {
  backup: () => import('../backup/tasks.js'),
  restore: () => import('../restore/tasks.js'),
  check: () => import('../check/tasks.js'),
};

const port = parentPort!;
const { createTasks } = await TASK_SETS[workerData as TaskSetName]();
const handedOver: Uint8Array[] = [];
let tasks: Tasks = {};

function describe(error: unknown): Failure {
  const { code } = error as { code?: string };
  return {
    message: messageOf(error),
    code,
    permanent: error instanceof BkpError ? error.permanent : undefined,
  };
}

port.on('message', (request: Request) => {
  if ('setup' in request) {
    tasks = createTasks(request.setup as never, (buffer) => handedOver.push(buffer));
    return;
  }
  let reply: Reply;
  try {
    reply = { id: request.id, output: tasks[request.task]!(request.input as never) };
  } catch (error) {
    reply = { id: request.id, failure: describe(error) };
  }
  port.postMessage(reply, movable(handedOver.splice(0)));
  free(request.moved);
});
