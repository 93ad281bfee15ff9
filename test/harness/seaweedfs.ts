import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts } from './coordinator.js';
import { tool } from './programs.js';
import { credentials, startS3Server } from './s3-server.js';
import { makeScratchFolder } from './scratch.js';

const PARTS = ['master', 'volume', 'filer', 's3'] as const;

export type SeaweedFs = Awaited<ReturnType<typeof startSeaweedFs>>;

/** A real SeaweedFS on loopback with one empty bucket. `volumeUrl` is its volume server. */
export async function startSeaweedFs() {
  const folder = makeScratchFolder();
  const firstPort = await freePorts(2 * PARTS.length);
  const portOf = (part: (typeof PARTS)[number]) => firstPort + 2 * PARTS.indexOf(part);
  const keys = { accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey };
  const identity = { name: 'bkp', credentials: [keys], actions: ['Admin', 'Read', 'Write', 'List'] };
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities: [identity] }));

  const command = [
    ...[tool('weed'), 'server', `-dir=${folder}`, '-ip=127.0.0.1', '-ip.bind=127.0.0.1'],
    ...PARTS.flatMap((part) => [`-${part}.port=${portOf(part)}`, `-${part}.port.grpc=${portOf(part) + 1}`]),
    ...['filer', 's3'].map((part) => `-${part}.localSocket=${join(folder, `${part}.sock`)}`),
    // A lone master that has no peers to wait for takes the lead at once.
    ...['-master.peers=none', '-master.telemetry=false', '-master.volumeSizeLimitMB=64'],
    ...['-volume.max=0', '-volume.preStopSeconds=0'],
    ...['-s3', '-s3.port.iceberg=0', `-s3.config=${join(folder, 's3.json')}`],
  ];
  const server = await startS3Server({ command, address: `127.0.0.1:${portOf('s3')}`, folder });
  return { ...server, volumeUrl: `http://127.0.0.1:${portOf('volume')}` };
}
