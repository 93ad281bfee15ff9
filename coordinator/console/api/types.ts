import type { MethodResponse } from 'openapi-fetch';
import type { client } from './client.js';
import type { paths } from './generated.js';

type Readable = { [Path in keyof paths]: paths[Path] extends { get: object } ? Path : never }[keyof paths];

/** What a GET of the path answers. */
export type Answer<Path extends Readable> = MethodResponse<typeof client, 'get', Path>;

/** One item of the list at the path. */
export type Item<Path extends Readable> = Answer<Path> extends { items: (infer One)[] } ? One : never;

export type Me = Answer<'/api/me'>;
export type Permission = Me['permissions'][number];
export type Customer = Item<'/api/tenants'>;
export type Device = Item<'/api/devices'>;
export type Job = Item<'/api/jobs'>;
export type Profile = Item<'/api/profiles'>;
export type Agent = Item<'/api/agents'>;
export type Snapshot = Item<'/api/devices/{id}/snapshots'>;
