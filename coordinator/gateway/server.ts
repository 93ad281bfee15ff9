import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { Server, ServerCredentials, type ConnectionInjector, type ServerOptions } from '@grpc/grpc-js';
import { load } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import { MINUTE } from '../../shared/clock.js';
import { messageOf } from '../../shared/coded-error.js';
import { EnrollmentServiceService } from '../../shared/generated/bkp/v1/enrollment.js';
import { LinkServiceService, type LinkServiceServer } from '../../shared/generated/bkp/v1/link.js';
import { RepositoryServiceService } from '../../shared/generated/bkp/v1/repository.js';
import { MAX_MESSAGE_BYTES } from '../../shared/protocol.js';
import { KIB } from '../../shared/sizes.js';
import { errors } from '../errors.js';
import type { Services } from '../services.js';
import type { Settings } from '../settings.js';
import type { Teardown } from '../teardown.js';
import { countingFields, guardedDecoding } from './decoding.js';
import { Door } from './door.js';
import { enrollmentService } from './enrollment-service.js';
import { guard } from './guard.js';
import { Link } from './link.js';
import { repositoryService } from './repository-service.js';

const PROTO_FOLDER = join(dirname(createRequire(import.meta.url).resolve('#package')), 'proto');
const PROTO_FILES = ['enrollment', 'link', 'repository'].map((name) => `bkp/v1/${name}.proto`);

const FOR_AGENTS: ServerOptions = {
  'grpc.max_receive_message_length': MAX_MESSAGE_BYTES,
  'grpc.max_send_message_length': MAX_MESSAGE_BYTES,
  'grpc.max_concurrent_streams': 100,
  'grpc.enable_channelz': 0,
  // Or the connection of a job whose device vanished would stay open for good.
  'grpc.keepalive_time_ms': 5 * MINUTE,
};

/** Room to enrol, or to be told why not. */
const FOR_STRANGERS: ServerOptions = {
  ...FOR_AGENTS,
  'grpc.max_receive_message_length': 16 * KIB,
  'grpc.max_concurrent_streams': 4,
};

/** Opens the agents' port. */
export async function startGateway(
  services: Services,
  { bindHost, port }: Settings['agents'],
  teardown: Teardown,
): Promise<void> {
  const { authority, log, tls } = services;
  const door = new Door({ ...tls, ca: authority.pem }, log);
  const reflection = new ReflectionService(await load(PROTO_FILES, { includeDirs: [PROTO_FOLDER] }));
  const linkService: LinkServiceServer = { connect: (call) => void new Link(services, call) };
  const servers: Server[] = [];

  function serve(options: ServerOptions): ConnectionInjector {
    const server = new Server({ ...options, interceptors: [guard(door, log)] });
    server.addService(guardedDecoding(EnrollmentServiceService, countingFields), enrollmentService(services));
    server.addService(guardedDecoding(LinkServiceService, countingFields), linkService);
    server.addService(guardedDecoding(RepositoryServiceService, countingFields), repositoryService(services));
    reflection.addToServer({
      addService: (service, calls) => server.addService(guardedDecoding(service), calls),
    });
    servers.push(server);
    // The door has done TLS. A call still sees its peer's certificate if the CA vouches for it, and `identify` insists.
    return server.createConnectionInjector(ServerCredentials.createInsecure());
  }

  // Every call is safe to repeat, so there is nothing to wait for.
  teardown.add(() => {
    services.switchboard.closeAll();
    for (const server of servers) server.forceShutdown();
    door.close();
  });
  const injectors = { agents: serve(FOR_AGENTS), strangers: serve(FOR_STRANGERS) };
  await door.open(bindHost, port, injectors).catch((error: unknown) => {
    throw errors.port_unusable('BKP_GRPC_PORT', port, messageOf(error));
  });
}
