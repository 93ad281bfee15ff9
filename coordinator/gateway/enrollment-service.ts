import { z } from 'zod';
import type { Certificate, EnrollmentServiceServer } from '../../shared/generated/bkp/v1/enrollment.js';
import type { AgentCertificate } from '../access/authority.js';
import { enroll } from '../access/enrollment.js';
import { errors } from '../errors.js';
import { rotateCertificate } from '../fleet/agents.js';
import { noteChange } from '../recovery/changes.js';
import type { Services } from '../services.js';
import { checked, identify, unary } from './calls.js';
import { MAX_LABEL_LENGTH } from './reports.js';

const hostnameOnly = z.object({ hostname: z.string().max(MAX_LABEL_LENGTH) });

export function enrollmentService(services: Services): EnrollmentServiceServer {
  const { authority, log, switchboard } = services;
  const onTheWire = ({ pem, renew_after }: AgentCertificate): Certificate => ({
    pem,
    caPem: authority.pem,
    renewAfter: renew_after.toISOString(),
  });

  return {
    probe: unary(log, () =>
      services.pulse.isAlive ? Promise.resolve({}) : Promise.reject(errors.database_unavailable()),
    ),

    enroll: unary(log, async (request) => {
      checked(hostnameOnly, request);
      const { agent, device, certificate } = await enroll(services, authority, request);
      await noteChange(services);
      log.info({ agent: agent._id, device: device._id }, 'An agent enrolled');
      switchboard.wake(device._id);
      return {
        certificate: onTheWire(certificate),
        agentId: agent._id,
        deviceId: device._id,
        deviceName: device.name,
      };
    }),

    renew: unary(log, async ({ publicKey }, call) => {
      const { agent, fingerprint } = await identify(services, call);
      const certificate = await authority.certifyAgent(agent._id, publicKey);
      await rotateCertificate(services, agent, fingerprint, certificate);
      await noteChange(services);
      return { certificate: onTheWire(certificate) };
    }),
  };
}
