import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

export type { Logger };

const SECRET_FIELDS = ['password', 'token', 'authorization'];

/** JSON lines on standard error, at the level in `BKP_LOG_LEVEL`. */
export function createLogger(name: string): Logger {
  return pino(
    {
      name,
      level: process.env.BKP_LOG_LEVEL ?? 'info',
      timestamp: stdTimeFunctions.isoTime,
      redact: SECRET_FIELDS.flatMap((field) => [field, `*.${field}`]),
    },
    destination({ fd: 2, sync: true }),
  );
}
