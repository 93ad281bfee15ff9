import { existsSync } from 'node:fs';
import { readSecretFile } from '../keys/secret-file.js';
import { adminTokenPath, readSettings } from '../settings.js';
import { whereaboutsFile } from '../whereabouts.js';
import { ApiClient } from './client.js';
import { cliErrors } from './errors.js';

/** Where the systemd unit in deploy/ keeps its state. */
const SERVICE_STATE_DIR = '/var/lib/bkp-coordinator';

/** The coordinator in `BKP_URL`, or else this machine's own. */
export async function connect(env: NodeJS.ProcessEnv): Promise<ApiClient> {
  const given = await givenToken(env);
  if (env.BKP_URL) {
    const url = URL.parse(env.BKP_URL);
    if (!url || !/^https?:$/.test(url.protocol) || url.password) throw cliErrors.url_invalid();
    // This machine's admin token is never sent to another coordinator.
    if (given === undefined) throw cliErrors.token_missing('BKP_URL needs a token');
    return clientOf(url.href.replace(/\/+$/, ''), given);
  }

  const settings = readSettings(env);
  const isService = !env.BKP_STATE_DIR && !existsSync(settings.stateDir) && existsSync(SERVICE_STATE_DIR);
  const stateDir = isService ? SERVICE_STATE_DIR : settings.stateDir;
  const token = given ?? settings.adminToken ?? (await readSecretFile(adminTokenPath(stateDir)));
  if (token === undefined)
    throw cliErrors.token_missing(`No coordinator has left an admin token in ${stateDir}`);
  const file = whereaboutsFile(stateDir);
  const recorded = !env.BKP_HTTP_PORT && existsSync(file.path) ? file.read()?.url : undefined;
  return clientOf(recorded ?? settings.localUrl, token);
}

async function givenToken({ BKP_TOKEN, BKP_TOKEN_FILE }: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (BKP_TOKEN || !BKP_TOKEN_FILE) return BKP_TOKEN || undefined;
  const token = await readSecretFile(BKP_TOKEN_FILE);
  if (token === undefined) throw cliErrors.file_unusable(BKP_TOKEN_FILE, 'there is no such file');
  return token;
}

function clientOf(url: string, token: string): ApiClient {
  // fetch would refuse it too, but would quote it in the message.
  if (!/^[!-~]+$/.test(token)) throw cliErrors.token_invalid();
  return new ApiClient(url, token);
}
