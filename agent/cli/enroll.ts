import { resolve } from 'node:path';
import { Option } from 'commander';
import { withUnit } from '../../shared/network/rate.js';
import { policySchema, type Policy } from '../../shared/policy.js';
import { describeIssues } from '../../shared/schema-issues.js';
import { enroll } from '../enroll.js';
import { agentErrors } from '../errors.js';
import { agentFolder } from '../state/folder.js';
import { printJson, printLines } from './output.js';
import { POLICY_FLAGS } from './policy-flags.js';

/** Well above any token's. */
const MAX_INPUT_LENGTH = 4096;

export interface EnrollFlags {
  force?: boolean;
  json?: boolean;
  limitUpload?: string;
  limitDownload?: string;
  priority?: Policy['priority'];
  [policyFlag: string]: string[] | string | boolean | undefined;
}

export async function run(given: string | undefined, flags: EnrollFlags): Promise<void> {
  const policy = policyOf(flags);
  const token = given === undefined || given === '-' ? await readToken() : given;

  const identity = await enroll(agentFolder(), { token, policy, force: flags.force ?? false });
  const { device_id, device_name, coordinator } = identity;
  if (flags.json) return printJson({ device_id, device_name, coordinator });
  printLines(`Enrolled as ${device_name} with ${coordinator}. Run "bkp agent" to start backing up.`);
}

function policyOf(flags: EnrollFlags): Partial<Policy> {
  const policy: Partial<Policy> = {};
  for (const { flag, key, isPath } of POLICY_FLAGS) {
    const values = flags[new Option(flag).attributeName()];
    if (Array.isArray(values)) policy[key] = isPath ? values.map(policyFolder) : values;
  }
  if (flags.limitUpload !== undefined) policy.limit_upload = withUnit(flags.limitUpload);
  if (flags.limitDownload !== undefined) policy.limit_download = withUnit(flags.limitDownload);
  if (flags.priority) policy.priority = flags.priority;
  const { error } = policySchema.safeParse({ version: 1, ...policy });
  if (error) throw agentErrors.policy_flags_invalid(describeIssues(error));
  return policy;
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
