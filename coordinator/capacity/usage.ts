import type { Scope } from '../access/principal.js';
import { fromNow, type Context } from '../context.js';
import { transfersSince } from './growth.js';
import { samplesSince } from './samples.js';
import {
  INSUFFICIENT_TREND,
  measuredTrend,
  SAMPLE_WINDOW,
  TRANSFER_WINDOW,
  transferredTrend,
  type Trend,
} from './trend.js';

/** On the best basis that there is. */
export async function trendOf(context: Context, scope: Scope): Promise<Trend> {
  const { clock } = context;
  return (
    measuredTrend(await samplesSince(context, scope, fromNow(clock, -SAMPLE_WINDOW)), clock.now()) ??
    transferredTrend(await transfersSince(context, scope, fromNow(clock, -TRANSFER_WINDOW))) ??
    INSUFFICIENT_TREND
  );
}
