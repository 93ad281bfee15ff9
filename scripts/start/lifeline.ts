// Loaded into each program that `npm start` runs. It stops the program if the script is killed and cannot.
import { isMainThread } from 'node:worker_threads';

const stop = (): void => void process.kill(process.pid, 'SIGTERM');

// Worker threads load this too, and have no channel.
if (isMainThread) {
  if (process.connected) process.once('disconnect', stop);
  else stop();
  process.channel?.unref();
}
