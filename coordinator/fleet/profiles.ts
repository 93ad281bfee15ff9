import type { Filter } from 'mongodb';
import type { Retention } from '../../shared/retention/policy.js';
import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import type { Source } from './sources.js';
import { explainTakenName } from './tenants.js';

/** What a profile can give a device. */
export interface Plan {
  /** Five valid cron fields, or null for on demand. */
  schedule: string | null;
  sources: Source[];
  staleness_hours: number | null;
  retention: Retention | null;
}

export const EMPTY_PLAN: Plan = { schedule: null, sources: [], staleness_hours: null, retention: null };

export interface Profile extends Plan {
  _id: string;
  /** Null for a profile of the platform, which devices of any customer can have. */
  tenant_id: string | null;
  name: string;
  /** Counts its changes. A device that carries a lower number has yet to catch up. */
  revision: number;
  /** The record stays, for a device that joined it just as it was deleted. */
  deleted: boolean;
  created_at: Date;
}

type ProfileFields = Plan & Pick<Profile, 'name'>;

export async function createProfile(
  { db, clock }: Context,
  tenant_id: string | null,
  fields: ProfileFields,
): Promise<Profile> {
  const profile = {
    _id: newId(),
    tenant_id,
    ...fields,
    revision: 1,
    deleted: false,
    created_at: clock.now(),
  };
  await db.profiles.insertOne(profile).catch(explainTakenName('profile', fields.name));
  return profile;
}

export async function getProfile({ db }: Context, scope: Scope, id: string): Promise<Profile> {
  const profile = await db.profiles.findOne({ ...scope, _id: id, deleted: false });
  if (!profile) throw errors.not_found('profile');
  return profile;
}

export async function updateProfile(
  context: Context,
  { _id }: Profile,
  changes: Partial<ProfileFields>,
): Promise<Profile> {
  await context.db.profiles
    .updateOne({ _id, deleted: false }, { $set: changes, $inc: { revision: 1 } })
    .catch(explainTakenName('profile', changes.name));
  return getProfile(context, {}, _id);
}

export async function deleteProfile({ db }: Context, { _id }: Profile): Promise<void> {
  const members = await db.devices.countDocuments({ profile_id: _id });
  if (members > 0) throw errors.profile_in_use(members);
  await db.profiles.updateOne({ _id }, { $set: { deleted: true } });
}

/** Some profiles, read in one query for a whole batch of devices. */
export class ProfileSet {
  private readonly byId = new Map<string, Profile>();
  private readonly byReference = new Map<string, Profile>();

  /** Those that these devices have, and those that the names or ids in `references` may mean. */
  static async load(
    { db }: Context,
    devices: { profile_id: string | null }[],
    references: string[] = [],
  ): Promise<ProfileSet> {
    const ids = new Set([...devices.flatMap(({ profile_id }) => profile_id ?? []), ...references]);
    const names = [...new Set(references)];
    const wanted: Filter<Profile> = {
      $or: [{ _id: { $in: [...ids] } }, { name: { $in: names }, deleted: false }],
    };
    const set = new ProfileSet();
    for (const profile of ids.size === 0 ? [] : await db.profiles.find(wanted).toArray()) {
      set.byId.set(profile._id, profile);
      if (profile.deleted) continue;
      for (const key of [profile._id, profile.name])
        set.byReference.set(`${profile.tenant_id}/${key}`, profile);
    }
    return set;
  }

  of({ profile_id }: { profile_id: string | null }): Profile | null {
    return this.byId.get(profile_id ?? '') ?? null;
  }

  /** The profile with this name or id among one customer's, or with null among the platform's. */
  find(tenantId: string | null, reference: string): Profile | undefined {
    return this.byReference.get(`${tenantId}/${reference}`);
  }
}
