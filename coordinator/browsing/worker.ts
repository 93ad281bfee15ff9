import { parentPort, workerData } from 'node:worker_threads';
import { createBirpc } from 'birpc';
import { openStorage } from '../../shared/storage/open.js';
import { watchThreadMemory } from '../threads/memory-limit.js';
import { channelOver } from './messages.js';
import { BrowsingService } from './service.js';

watchThreadMemory();
const service = new BrowsingService(await openStorage(workerData as string));
createBirpc(service, { ...channelOver(parentPort!), bind: 'functions' });
