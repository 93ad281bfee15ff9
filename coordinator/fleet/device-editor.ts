import type { Principal } from '../access/principal.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import { normalizeSchedule } from '../scheduling/expression.js';
import { acceptSources, type KeyedContext } from '../sources/accept.js';
import type { Device } from './devices.js';
import { INHERIT, type DeviceChanges, type NamedDeviceChanges } from './fields.js';
import { readPlatformSettings, type PlatformSettings } from './platform-settings.js';
import { EMPTY_PLAN, ProfileSet, type Plan, type Profile } from './profiles.js';
import { guardRetention } from './retention.js';
import { settle } from './settle.js';

/** The rules for making and changing devices, for one or for a batch. It writes nothing. */
export class DeviceEditor {
  private constructor(
    private readonly context: KeyedContext,
    private readonly principal: Principal,
    private readonly profiles: ProfileSet,
    private readonly settings: PlatformSettings,
    private readonly retiredTenants: Set<string>,
    private readonly now: Date,
  ) {}

  /** Reads all that is needed to apply `changes` to `devices`, or to make new devices from them. */
  static async open(
    context: KeyedContext,
    principal: Principal,
    devices: Device[],
    changes: DeviceChanges[],
  ): Promise<DeviceEditor> {
    const references = changes.flatMap(({ profile }) => profile ?? []);
    const [profiles, settings, retired] = await Promise.all([
      ProfileSet.load(context, devices, references),
      readPlatformSettings(context),
      context.db.tenants.distinct('_id', { retired_at: { $exists: true } }),
    ]);
    return new DeviceEditor(context, principal, profiles, settings, new Set(retired), context.clock.now());
  }

  async create(tenant_id: string, changes: NamedDeviceChanges): Promise<Device> {
    if (this.retiredTenants.has(tenant_id)) throw errors.tenant_retired();
    return this.apply(blankDevice(tenant_id, changes.name, this.now), changes);
  }

  async change(device: Device, changes: DeviceChanges): Promise<Device> {
    const changed = await this.apply(device, changes);
    // Joining or leaving a profile can shorten the retention of backups that exist.
    const before = device.own.retention ?? this.profiles.of(device)?.retention ?? null;
    guardRetention(this.principal, before, changed.retention);
    return changed;
  }

  private async apply(device: Device, changes: DeviceChanges): Promise<Device> {
    guardRetention(this.principal, device.own.retention ?? null, changes.retention);
    const profile = this.profileFor(device, changes.profile);
    const owner = { tenant_id: device.tenant_id, device_id: device._id };
    const sources =
      changes.sources && (await acceptSources(this.context, owner, changes.sources, device.sources));
    const own = ownValues(device.own, { ...changes, sources }, profile !== null);
    return settle({ ...device, name: changes.name ?? device.name, own }, profile, this.settings, this.now);
  }

  private profileFor(device: Device, reference: string | null | undefined): Profile | null {
    if (reference === null) return null;
    const present = this.profiles.of(device);
    if (reference === undefined || reference === present?.name || reference === present?._id) return present;
    // A platform profile may hold secrets, which a customer could otherwise have sent to a device of theirs.
    const confined = this.principal.scope.tenant_id !== undefined;
    const profile =
      this.profiles.find(device.tenant_id, reference) ??
      (confined ? null : this.profiles.find(null, reference));
    if (!profile) throw errors.profile_unknown(reference);
    return profile;
  }
}

function ownValues(before: Partial<Plan>, changes: Partial<Plan>, hasProfile: boolean): Partial<Plan> {
  const {
    sources = before.sources,
    staleness_hours = before.staleness_hours,
    retention = before.retention,
  } = changes;
  const schedule = changes.schedule === undefined ? before.schedule : ownSchedule(changes.schedule);
  return {
    // "On demand" is kept only where it overrides a profile, so that it does not hide one given later.
    ...(schedule !== undefined && (schedule !== null || hasProfile) && { schedule }),
    ...(sources && sources.length > 0 && { sources }),
    ...(typeof staleness_hours === 'number' && { staleness_hours }),
    ...(retention && { retention }),
  };
}

function ownSchedule(typed: string | null): string | null | undefined {
  return typed?.trim().toLowerCase() === INHERIT ? undefined : normalizeSchedule(typed ?? '');
}

export function blankDevice(tenant_id: string, name: string, now: Date): Device {
  return {
    _id: newId(),
    tenant_id,
    name,
    ...EMPTY_PLAN,
    own: {},
    profile_id: null,
    profile_revision: null,
    next_due_at: null,
    last_run: null,
    last_success_at: null,
    acknowledgement: null,
    default_tolerance_hours: null,
    state_key: null,
    stamp: '',
    fence: 0,
    deleted: false,
    created_at: now,
  };
}
