/** The constants of the agent protocol that a .proto file cannot declare. proto/ explains each. */
export const PROTOCOL_VERSION = 1;
export const ERROR_CODE_METADATA = 'bkp-code';
export const MAX_MESSAGE_BYTES = 4 * 1024 * 1024;
/** Of a request of any call but the link. */
export const MAX_REQUEST_BYTES = 256 * 1024;
/** Of a message from an agent, counting each item of a list and all that is nested. */
export const MAX_MESSAGE_FIELDS = 10_000;
export const MAX_KEYS_PER_SIGNING = 1000;
export const MAX_RESULT_MESSAGES = 100;
export const MAX_RESULT_MESSAGE_LENGTH = 2000;
export const LOG_LEVELS = ['info', 'warn', 'error'] as const;
export const MAX_LOG_LINES = 200;
export const MAX_LOG_LINE_LENGTH = 500;

export type LogLevel = (typeof LOG_LEVELS)[number];
