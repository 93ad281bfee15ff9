import type { MessagePort, Worker } from 'node:worker_threads';
import type { ChannelOptions } from 'birpc';
import { BkpError } from '../../shared/coded-error.js';

interface Message {
  /** Where birpc puts what a call threw. */
  e?: unknown;
  coded?: Pick<BkpError, 'code' | 'message' | 'permanent'>;
}

/** Calls between threads. An error loses its own fields on the way, so those of ours travel beside it. */
export function channelOver(port: MessagePort | Worker): ChannelOptions {
  return {
    post: (message) => port.postMessage(message),
    on: (listener) => port.on('message', listener),
    serialize: (message: Message): Message => {
      if (!(message.e instanceof BkpError)) return message;
      const { code, message: text, permanent } = message.e;
      return { ...message, coded: { code, message: text, permanent } };
    },
    deserialize: ({ coded, ...message }: Message): Message =>
      coded ? { ...message, e: new BkpError(coded.code, coded.message, coded.permanent) } : message,
  };
}
