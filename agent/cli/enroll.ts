import { resolve } from 'node:path';
import type { Policy } from '../../shared/policy.js';
import { enroll } from '../enroll.js';
import { agentErrors } from '../errors.js';
import { agentFolder } from '../state/folder.js';
import { printJson, printLines } from './output.js';

/** Well above any token's. */
const MAX_INPUT_LENGTH = 4096;

export interface EnrollFlags {
  allowRestore?: string[];
  confineReads?: string[];
  force?: boolean;
  json?: boolean;
}

export async function run(given: string | undefined, flags: EnrollFlags): Promise<void> {
  const policy: Partial<Policy> = {};
  if (flags.allowRestore) policy.restore_paths = flags.allowRestore.map(policyFolder);
  if (flags.confineReads) policy.read_paths = flags.confineReads.map(policyFolder);
  const token = given === undefined || given === '-' ? await readToken() : given;

  const identity = await enroll(agentFolder(), { token, policy, force: flags.force ?? false });
  const { device_id, device_name, coordinator } = identity;
  if (flags.json) return printJson({ device_id, device_name, coordinator });
  printLines(`Enrolled as ${device_name} with ${coordinator}. Run "bkp agent" to start backing up.`);
}

function policyFolder(path: string): string {
  // An unset shell variable would otherwise open the current folder to the coordinator.
  if (path === '') throw agentErrors.policy_folder_empty();
  return resolve(path);
}

async function readToken(): Promise<string> {
  if (process.stdin.isTTY) process.stderr.write('Enrolment token: ');
  let text = '';
  for await (const piece of process.stdin) {
    text = (text + String(piece)).trimStart();
    if (text.includes('\n') || text.length > MAX_INPUT_LENGTH) break;
  }
  if (text === '') throw agentErrors.enrollment_token_missing();
  return text;
}
