import type { MessagePort, Worker } from 'node:worker_threads';
import type { ChannelOptions } from 'birpc';
import { BkpError } from '../../shared/coded-error.js';
import { codedFrom, errorFrom, type Coded } from '../threads/outcome.js';

interface Message {
  /** Where birpc puts what a call threw. */
  e?: unknown;
  coded?: Coded;
}

/** Calls between threads. Our errors keep their codes on the way. */
export function channelOver(port: MessagePort | Worker): ChannelOptions {
  return {
    post: (message) => port.postMessage(message),
    on: (listener) => port.on('message', listener),
    serialize: (message: Message): Message =>
      message.e instanceof BkpError ? { ...message, coded: codedFrom(message.e) } : message,
    deserialize: ({ coded, ...message }: Message): Message =>
      coded ? { ...message, e: errorFrom(coded) } : message,
  };
}
