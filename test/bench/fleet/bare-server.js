import { Buffer } from 'node:buffer';
import process from 'node:process';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { LinkServiceService, Welcome } from '../../../dist/shared/generated/bkp/v1/link.js';

// The baseline: it welcomes each stream, reads what comes, and keeps nothing.
// In JavaScript, so that a TypeScript loader does not add to its memory.

process.once('message', ({ ca, key, cert }) => {
  const welcome = Welcome.create({ heartbeatSeconds: 30, leaseSeconds: 300 });
  const service = {
    connect: (call) =>
      call.on('data', ({ body }) => {
        if (body?.$case === 'hello') call.write({ body: { $case: 'welcome', welcome } });
      }),
  };
  const server = new Server({ 'grpc.enable_channelz': 0 });
  server.addService(LinkServiceService, service);
  const identity = { private_key: Buffer.from(key), cert_chain: Buffer.from(cert) };
  server.bindAsync(
    '127.0.0.1:0',
    ServerCredentials.createSsl(Buffer.from(ca), [identity], true),
    (error, port) => {
      if (error) throw error;
      process.send(port);
    },
  );
});
