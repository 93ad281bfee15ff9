import { z } from 'zod';
import { keepsNothing, RETENTION_RULES, type Retention } from '../../shared/retention/policy.js';
import { requirePermission, type Principal } from '../access/principal.js';
import type { Device } from './devices.js';
import type { PlatformSettings } from './platform-settings.js';
import type { Tenant } from './tenants.js';

const MAX_KEPT = 1_000_000;

const kept = (what: string): z.ZodDefault<z.ZodInt> =>
  z.int().min(0).max(MAX_KEPT).default(0).describe(`How many ${what}`);

export const retentionSchema = z
  .strictObject({
    keep_last: kept('of the newest snapshots to keep'),
    keep_daily: kept('days keep their last snapshot'),
    keep_weekly: kept('weeks keep their last snapshot'),
    keep_monthly: kept('months keep their last snapshot'),
    keep_yearly: kept('years keep their last snapshot'),
  })
  .refine((retention) => !keepsNothing(retention), 'keeps nothing: at least one rule must be above 0')
  .describe('A whole policy: a rule that is left out is 0. Changing it needs retention:manage');

export const RETENTION_SOURCES = ['device', 'profile', 'tenant', 'platform'] as const;

export interface EffectiveRetention {
  retention: Retention;
  source: (typeof RETENTION_SOURCES)[number];
}

/** The device's policy, else its profile's, the customer's, the platform's. */
export function effectiveRetention(
  device: Pick<Device, 'own' | 'retention'> | null,
  tenant: Pick<Tenant, 'retention'>,
  platform: Pick<PlatformSettings, 'retention'>,
): EffectiveRetention {
  if (device?.retention) {
    return { retention: device.retention, source: device.own.retention ? 'device' : 'profile' };
  }
  if (tenant.retention) return { retention: tenant.retention, source: 'tenant' };
  return { retention: platform.retention, source: 'platform' };
}

/** Sending back the policy that is already there changes nothing, and so needs no permission. */
export function guardRetention(
  principal: Principal,
  before: Retention | null,
  after: Retention | null | undefined,
): void {
  if (after !== undefined && RETENTION_RULES.some((rule) => before?.[rule] !== after?.[rule])) {
    requirePermission(principal, 'retention:manage');
  }
}
