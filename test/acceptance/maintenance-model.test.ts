import { test } from 'vitest';
import { checkMaintenanceModel } from '../harness/maintenance-model.js';
import { useDatabase } from '../harness/simulated-device.js';

const database = useDatabase();

test('twelve random histories with crashes and races lose nothing, and give their space back', () =>
  checkMaintenanceModel(database.db, { seed: 2, numRuns: 12 }));
