import { closeSync, rmSync } from 'node:fs';
import { hostname } from 'node:os';
import { SECOND } from '../shared/clock.js';
import { addressesIn, decodeEnrollmentToken, type EnrollmentToken } from '../shared/enrollment-token.js';
import { EnrollmentServiceClient, type EnrollResponse } from '../shared/generated/bkp/v1/enrollment.js';
import type { Policy } from '../shared/policy.js';
import { retry } from '../shared/retry.js';
import { agentErrors } from './errors.js';
import { fetchAuthority } from './link/authority.js';
import { call } from './link/calls.js';
import { certified, makeKeyPair } from './link/certificate.js';
import type { Connection } from './link/channel.js';
import { Coordinators } from './link/coordinators.js';
import { policyFile, readPolicy } from './policy.js';
import { activityFile } from './state/activity.js';
import { makePrivate } from './state/folder.js';
import { identityFile, type Identity } from './state/identity.js';
import { lockAgent } from './state/lock.js';
import { outboxFile } from './state/outbox.js';
import { workingCopiesFile } from './state/working-copies.js';

export interface Enrollment {
  token: string;
  /** Changes to the folder's policy. What is not named stays. */
  policy: Partial<Policy>;
  /** Replace an identity that is already there. */
  force: boolean;
}

/** Whatever can fail on the device is tried before the token is spent. */
export async function enroll(folder: string, { token, policy, force }: Enrollment): Promise<Identity> {
  const invitation = decodeEnrollmentToken(token);
  makePrivate(folder);
  const lock = await lockAgent(folder);
  try {
    const earlier = force ? undefined : identityFile(folder).read();
    if (earlier) throw agentErrors.already_enrolled(earlier.device_name);
    const standing = readPolicy(folder);
    policyFile(folder).write(standing);

    const identity = await obtainIdentity(invitation);
    // The policy goes first, so that there is never an identity without its limits.
    policyFile(folder).write({ ...standing, ...policy });
    for (const fileOf of [outboxFile, workingCopiesFile, activityFile])
      rmSync(fileOf(folder).path, { force: true });
    identityFile(folder).write(identity);
    return identity;
  } finally {
    closeSync(lock);
  }
}

async function obtainIdentity(token: EnrollmentToken): Promise<Identity> {
  const { address, secret } = token;
  const whereTo = { coordinator: address, addresses: addressesIn(token) };
  const coordinators = new Coordinators({ ...whereTo, ca_pem: await fetchAuthority(token) });
  const key = makeKeyPair();
  const request = { secret, publicKey: key.publicKey, hostname: hostname() };
  const ask = (connection: Connection): Promise<EnrollResponse> => {
    const client = connection.client(EnrollmentServiceClient);
    return call(client.enroll.bind(client), request, { address: connection.endpoint.address });
  };
  try {
    const answer = await retry(() => coordinators.use(ask), { patience: 15 * SECOND });
    return {
      version: 1,
      ...whereTo,
      agent_id: answer.agentId,
      device_id: answer.deviceId,
      device_name: answer.deviceName,
      ...certified(key, answer.certificate),
    };
  } finally {
    coordinators.close();
  }
}
