import { test } from 'vitest';
import { checkMaintenanceModel } from '../harness/maintenance-model.js';
import { useDatabase } from '../harness/simulated-device.js';

const database = useDatabase();

test('random histories with crashes and races lose nothing, and give their space back', () =>
  checkMaintenanceModel(database.db, { seed: 1, numRuns: 1 }));
