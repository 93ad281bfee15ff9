import { CONCERN_KINDS, type Concern, type ConcernKind } from '../attention/concern.js';
import { platformConcerns } from '../attention/platform.js';
import { failing, repositoryChecks } from '../attention/repositories.js';
import { quotaConcerns, saturationConcerns } from '../attention/space.js';
import { undeliverableConcerns } from '../attention/undeliverable.js';
import { outlookOf, type Forecaster } from '../capacity/usage.js';
import type { Context } from '../context.js';
import { batchesOf } from '../database/batches.js';
import { AlertChanges, type Alert } from './alert.js';

const CHANGES_AT_ONCE = 1000;
const OF_SPACE: ConcernKind[] = ['quota', 'saturation'];

/** Gives each concern an alert, and resolves those whose concern has gone. */
export async function reviewConcerns(context: Context): Promise<void> {
  const concerns = [...(await platformConcerns(context)), ...(await undeliverableConcerns(context, {}))];
  for (const check of await repositoryChecks(context, {})) {
    for await (const concern of failing(context, {}, check)) concerns.push(concern);
  }
  const kinds = CONCERN_KINDS.filter((kind) => !OF_SPACE.includes(kind));
  await align(context, await openAlerts(context, kinds), concerns);
}

/** The same for quotas and saturation, which cost more to work out and change slowly. */
export async function reviewSpace(context: Forecaster): Promise<void> {
  await align(context, await openAlerts(context, ['quota']), await quotaConcerns(context, {}));
  const [open, { free, trend, saturation }] = await Promise.all([
    openAlerts(context, ['saturation']),
    outlookOf(context),
  ]);
  // Not knowing is no recovery.
  if (free.basis === 'unanswered' || trend.basis === 'insufficient') return;
  await align(context, open, saturationConcerns(saturation, open[0]?.severity));
}

/** By key, which starts with the kind, so that the alerts of devices' states are not read. */
function openAlerts({ db }: Context, kinds: ConcernKind[]): Promise<Alert[]> {
  return db.alerts
    .find(
      { open: true, key: { $in: kinds.map((kind) => new RegExp(`^${kind}`)) } },
      { hint: 'one_open_alert' },
    )
    .toArray();
}

async function align(context: Context, open: Alert[], found: Concern[]): Promise<void> {
  const alerts = new Map(open.map((alert) => [alert.key, alert]));
  const concerns = new Map(found.map((concern) => [concern.key, concern]));
  for (const keys of batchesOf([...new Set([...alerts.keys(), ...concerns.keys()])], CHANGES_AT_ONCE)) {
    const changes = new AlertChanges();
    const ended = keys.flatMap((key) => (concerns.has(key) ? [] : alerts.get(key)!));
    const retired = await retiredAmong(context, ended);
    for (const key of keys) {
      const alert = alerts.get(key);
      if (alert && retired.has(alert)) changes.resolve(alert, 'retired');
      else changes.match(alert, concerns.get(key));
    }
    await changes.apply(context);
  }
}

/** Those whose device or customer has left, which is no recovery. */
async function retiredAmong({ db }: Context, alerts: Alert[]): Promise<Set<Alert>> {
  if (alerts.length === 0) return new Set();
  const among = (field: 'device_id' | 'tenant_id'): { $in: string[] } => ({
    $in: alerts.flatMap((alert) => alert[field] ?? []),
  });
  const found = await Promise.all([
    db.devices.distinct('_id', { _id: among('device_id'), deleted: true }),
    db.tenants.distinct('_id', { _id: among('tenant_id'), retired_at: { $exists: true } }),
  ]);
  const gone = new Set<string | null>(found.flat());
  return new Set(alerts.filter(({ device_id, tenant_id }) => gone.has(device_id) || gone.has(tenant_id)));
}
