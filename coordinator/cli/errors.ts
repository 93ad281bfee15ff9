import { catalogue } from '../../shared/coded-error.js';

export const cliErrors = catalogue(
  {
    coordinator_unreachable: (url: string, cause: string) =>
      `No coordinator answers at ${url} (${cause}). Start it with "bkp-coordinator serve", or set BKP_URL.`,
    answer_unreadable: (url: string, status: number) =>
      `${url} answered ${status}, and not as a coordinator does.`,
    url_invalid: () => 'BKP_URL must start with http:// or https://, and hold no password.',
    token_missing: (why: string) => `${why}. Set BKP_TOKEN or BKP_TOKEN_FILE.`,
    unauthorized: (url: string) =>
      `${url} refused the token: it is wrong, expired or revoked. Set BKP_TOKEN or BKP_TOKEN_FILE.`,
    token_invalid: () => 'The token must be printable ASCII without spaces.',
    name_unknown: (thing: string, name: string) =>
      `There is no ${thing} with the name or id ${JSON.stringify(name)}.`,
    email_ambiguous: (email: string) => `Several people have the email ${email}. Give an id, or --customer.`,
    name_ambiguous: (name: string) =>
      `Several customers have a device named ${JSON.stringify(name)}. Say which with --customer.`,
    file_unusable: (path: string, cause: string) => `${path} cannot be used: ${cause}`,
  },
  { permanent: true },
);
