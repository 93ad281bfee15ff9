import type { Scope } from '../access/principal.js';
import { fromNow, type Context } from '../context.js';
import { readPlatformSettings } from '../fleet/platform-settings.js';
import type { FreeSpaceGauge } from './free-space.js';
import { transfersSince } from './growth.js';
import type { RecentFigures } from './recent-figures.js';
import { newestSample, samplesSince, type Sample } from './samples.js';
import { saturationOf, withinQuota, type FreeSpace, type Saturation } from './saturation.js';
import {
  INSUFFICIENT_TREND,
  measuredTrend,
  SAMPLE_WINDOW,
  TRANSFER_WINDOW,
  transferredTrend,
  type Trend,
} from './trend.js';

export type Forecaster = Context & { freeSpace: FreeSpaceGauge; recentFigures: RecentFigures };

/** On the best basis that there is. */
export async function trendOf(context: Forecaster, scope: Scope): Promise<Trend> {
  const { clock } = context;
  const now = clock.now();
  const measured = measuredTrend(await samplesSince(context, scope, fromNow(clock, -SAMPLE_WINDOW)), now);
  if (measured) return measured;
  const { figure, asOf } = await context.recentFigures.get(scope, ['trend'], async () =>
    transferredTrend(await transfersSince(context, scope, fromNow(clock, -TRANSFER_WINDOW))),
  );
  const trend = figure ?? INSUFFICIENT_TREND;
  if (asOf >= now) return trend;
  return { ...trend, explanation: `${trend.explanation} As of ${asOf.toISOString().slice(11, 16)} UTC.` };
}

export interface Outlook {
  sample: Sample | null;
  trend: Trend;
  free: FreeSpace;
  saturation: Saturation | null;
}

/** Where the storage as a whole is heading. */
export async function outlookOf(context: Forecaster): Promise<Outlook> {
  const [sample, trend, reported, settings] = await Promise.all([
    newestSample(context, {}),
    trendOf(context, {}),
    context.freeSpace(),
    readPlatformSettings(context),
  ]);
  const free = withinQuota(reported, settings.storage_quota_bytes, sample?.bytes ?? null);
  return { sample, trend, free, saturation: saturationOf(free.bytes, trend, context.clock.now()) };
}
