import type { Scope } from '../access/principal.js';
import { outlookOf } from '../capacity/usage.js';
import type { Services } from '../services.js';
import { worstFirst, type Concern } from './concern.js';
import { platformConcerns } from './platform.js';
import { failing, repositoryChecks, type RepositoryCheck } from './repositories.js';
import { quotaConcerns, saturationConcerns } from './space.js';
import { undeliverableConcerns } from './undeliverable.js';

export interface Survey {
  concerns: Concern[];
  total: number;
}

/** The `limit` worst concerns, and how many there are in all. */
export async function surveyConcerns(services: Services, scope: Scope, limit: number): Promise<Survey> {
  const whole = async (found: Promise<Concern[]>): Promise<Survey> => {
    const concerns = await found;
    return { concerns, total: concerns.length };
  };
  const firstOf = async (check: RepositoryCheck): Promise<Survey> => {
    const concerns: Concern[] = [];
    for await (const concern of failing(services, scope, check, limit)) concerns.push(concern);
    if (concerns.length < limit) return { concerns, total: concerns.length };
    return { concerns, total: await services.db.repositories.countDocuments({ ...scope, ...check.filter }) };
  };
  const ofPlatform = (): Promise<Concern[]>[] => [
    platformConcerns(services),
    outlookOf(services).then(({ saturation }) => saturationConcerns(saturation)),
  ];

  const checks = await repositoryChecks(services, scope);
  const parts = await Promise.all([
    ...checks.map(firstOf),
    whole(quotaConcerns(services, scope)),
    whole(undeliverableConcerns(services, scope)),
    ...(scope.tenant_id === undefined ? ofPlatform().map(whole) : []),
  ]);
  return {
    concerns: parts
      .flatMap(({ concerns }) => concerns)
      .sort(worstFirst)
      .slice(0, limit),
    total: parts.reduce((sum, { total }) => sum + total, 0),
  };
}
