import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { load } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { messageOf } from '../../shared/coded-error.js';
import { EnrollmentServiceService } from '../../shared/generated/bkp/v1/enrollment.js';
import { LinkServiceService, type LinkServiceServer } from '../../shared/generated/bkp/v1/link.js';
import { RepositoryServiceService } from '../../shared/generated/bkp/v1/repository.js';
import { MAX_MESSAGE_BYTES } from '../../shared/protocol.js';
import { errors } from '../errors.js';
import type { Services } from '../services.js';
import { hostAndPort, type Settings } from '../settings.js';
import type { Teardown } from '../teardown.js';
import { enrollmentService } from './enrollment-service.js';
import { Link } from './link.js';
import { repositoryService } from './repository-service.js';

const PROTO_FOLDER = join(dirname(createRequire(import.meta.url).resolve('#package')), 'proto');
const PROTO_FILES = ['enrollment', 'link', 'repository'].map((name) => `bkp/v1/${name}.proto`);

/**
 * Asks for a client certificate without insisting, since an agent enrols before it has one.
 * grpc-js shows a call its peer's certificate only if the CA vouches for it, and `identify` then insists.
 */
class OptionalClientCertificate extends ServerCredentials {
  constructor({ tls, authority }: Services) {
    super({ requestCert: true, rejectUnauthorized: false }, { ...tls, ca: authority.pem });
  }

  override _equals(other: ServerCredentials): boolean {
    return this === other;
  }
}

/** Opens the agents' port. */
export async function startGateway(
  services: Services,
  { bindHost, port }: Settings['agents'],
  teardown: Teardown,
): Promise<void> {
  const server = new Server({
    'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
    'grpc.max_send_message_length': MAX_MESSAGE_BYTES,
    'grpc.max_concurrent_streams': 100,
    'grpc.enable_channelz': 0,
  });
  const linkService: LinkServiceServer = { connect: (call) => void new Link(services, call) };
  server.addService(EnrollmentServiceService, enrollmentService(services));
  server.addService(LinkServiceService, linkService);
  server.addService(RepositoryServiceService, repositoryService(services));
  new ReflectionService(await load(PROTO_FILES, { includeDirs: [PROTO_FOLDER] })).addToServer(server);

  // Every call is safe to repeat, so there is nothing to wait for.
  teardown.add(() => {
    services.switchboard.closeAll();
    // Without channelz, `forceShutdown` leaves open connections alone.
    server.drain(hostAndPort(bindHost, port), 0);
    server.forceShutdown();
  });
  const bind = promisify(server.bindAsync.bind(server));
  await bind(hostAndPort(bindHost, port), new OptionalClientCertificate(services)).catch((error: unknown) => {
    throw errors.port_unusable('BKP_GRPC_PORT', port, messageOf(error));
  });
}
