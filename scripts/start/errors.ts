import { catalogue } from '../../shared/coded-error.js';

export const startErrors = catalogue(
  {
    start_usage: () => 'Give at most one path: npm start -- PATH',
    start_path_missing: (path: string) => `${path} does not exist.`,
    start_port_taken: (url: string) =>
      `Something already answers at ${url}. Stop it, or set BKP_HTTP_PORT and BKP_GRPC_PORT.`,
    start_program_ended: (name: string, lastWords: string) => `The ${name} stopped:\n${lastWords}`,
    start_enrolled_elsewhere: (folder: string) =>
      `${folder} is enrolled as another device. Unset BKP_AGENT_DIR, or point it at an empty folder.`,
    start_request_failed: (request: string, cause: string) => `${request} failed: ${cause}`,
    start_job_failed: (kind: string, cause: string) => `The ${kind} failed: ${cause}`,
    start_restore_differs: (folder: string, paths: string[]) =>
      `The restore in ${folder} differs from the original at:\n  ${paths.join('\n  ')}`,
  },
  { permanent: true },
);
