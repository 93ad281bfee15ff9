import { catalogue, type BkpError } from '../shared/coded-error.js';

const permanent = { permanent: true };
const transient = { permanent: false };

/** Failures by kind. The admin API and the gateway each turn a kind into a status of their own. */
const byKind = {
  invalid: catalogue(
    {
      invalid_request: (problem: string) => `The request is not valid: ${problem}`,
      tenant_required: () => 'Say which customer this is for, with ?tenant= and its id, or with --customer.',
      schedule_invalid: (reason: string) => `The schedule is not valid: ${reason}.`,
      import_unreadable: (cause: string) => `Nothing was imported: ${cause}.`,
      import_too_large: (most: number) => `Nothing was imported: a file may hold at most ${most} devices.`,
      import_customer_missing: () => 'The row names no customer.',
      import_customer_unknown: (name: string) =>
        `No customer that this import can reach has the name or id ${JSON.stringify(name)}.`,
      import_garbled: (line: number, encoding: string) =>
        `Nothing was imported: line ${line} is not ${encoding} text. Save the file as "CSV UTF-8", ` +
        'or name its encoding, such as windows-1252, with ?encoding=, --encoding or the console’s Encoding.',
      profile_unknown: (reference: string) => `There is no profile ${JSON.stringify(reference)}.`,
      lock_floor_too_long: (days: number) =>
        `lock_floor_days can be at most ${days}, since a lock cannot be taken back. ` +
        'BKP_MAX_LOCK_FLOOR_DAYS raises that limit.',
      saved_key_wrong: () => 'That is not this fleet’s master key, and would restore nothing. Save it again.',
      password_weak: (least: number) =>
        `A password needs at least ${least} different characters, and must not contain your email.`,
      password_wrong: () => 'The current password is not right.',
      public_key_invalid: () => 'The public key must be ECDSA P-256, as SubjectPublicKeyInfo in DER.',
    },
    permanent,
  ),
  unauthenticated: catalogue(
    {
      unauthorized: () => 'Sign in, or send a valid token as "Authorization: Bearer TOKEN".',
      sign_in_refused: () => 'The email or the password is not right.',
      link_refused: () => 'This link has expired or was already used. Ask an admin for a new one.',
      person_disabled: () => 'Your access is disabled. An admin can enable it again.',
      sso_refused: (cause: string) => `Single sign-on failed: ${cause}.`,
      sso_email_unverified: () =>
        'The provider has not verified your email, so it cannot match an invitation.',
      sso_ambiguous: () =>
        'More than one customer has added your email. Open your invitation link in this browser, then use single sign-on.',
      sso_not_invited: () => 'Nobody here matches that account. Ask an admin to invite you.',
      enrollment_token_refused: () =>
        'This enrolment token is unknown, has expired or was already used. Ask for a new one.',
      agent_unknown: () =>
        "This agent's certificate is missing, expired or revoked. Enrol the device with a new token.",
    },
    permanent,
  ),
  forbidden: catalogue(
    {
      permission_missing: (permission: string) => `Your role lacks the permission ${permission}.`,
      platform_only: () => 'This concerns the whole platform, and you are confined to one customer.',
      closed_to_tokens: (who: string) => `Only ${who} can do this, and this token cannot.`,
      cross_site_request: () =>
        'Only the console’s own pages can use a session, and they send the header "X-Bkp-Console: 1".',
      origin_unknown: () =>
        'Nobody can sign in at this address. Use the https:// one that the coordinator has as BKP_PUBLIC_URL.',
      password_needs_link: () => 'You have no password yet. To set one, ask an admin for a sign-in link.',
      token_too_strong: (role: string) => `This token cannot make one with the stronger role ${role}.`,
      token_outlives_maker: (latest: string) =>
        `This token expires at ${latest}, and cannot make one that lasts longer.`,
      token_chain_too_long: (most: number) =>
        `This token ends a chain of ${most}, each made with the one before. Make the next with an earlier one.`,
      repository_forbidden: () =>
        "A device may read another's repository only while it runs a restore from that device.",
      packs_only: () => 'An agent may write packs only, each at data/xx/ and its SHA-256.',
      backup_lease_required: () => "Only a backup job's lease allows writing.",
    },
    permanent,
  ),
  throttled: catalogue(
    {
      too_many_attempts: () => 'This token is not valid, and too many like it have come from this address.',
      too_many_calls: (most: number, things: string) =>
        `This caller already has ${most} ${things} open, which is the limit.`,
      sign_in_throttled: (minutes: number) =>
        `Too many wrong passwords. Try again in ${minutes} min, or ask an admin for a sign-in link.`,
    },
    transient,
  ),
  absent: catalogue({ not_found: (thing: string) => `There is no such ${thing}.` }, permanent),
  duplicate: catalogue(
    {
      name_taken: (thing: string, name: string) =>
        `There is already a ${thing} named ${JSON.stringify(name)}.`,
      email_taken: (email: string) => `There is already a person here with the email ${email}.`,
      source_already_committed: (source: string) =>
        `This job has already committed another snapshot of the source "${source}".`,
    },
    permanent,
  ),
  conflict: catalogue(
    {
      profile_in_use: (devices: number) =>
        `Devices still have this profile (${devices}). Give them another, or none, and try again.`,
      sso_unset: () => 'Single sign-on is not set up. BKP_OIDC_ISSUER and BKP_OIDC_CLIENT_ID do that.',
      link_for_disabled: () => 'This person is disabled. Enable them first.',
      own_access: () => 'You cannot remove or disable yourself, or change your own role. Ask another admin.',
      backups_held: () =>
        'This device’s backups are held, since its hardware was replaced. Restore it, and then release it.',
      device_retired: () => 'This device is retired. Name another with to_device, or reinstate it.',
      tenant_retired: () => 'This customer is retired. Reinstate it first.',
      not_retired: (thing: string) => `That is only possible for a ${thing} that is retired.`,
      purge_under_way: () => 'The purge has begun to delete this device’s backups, and cannot be called off.',
      repository_purging: () => 'This device’s backups are being purged, so nothing can be added to them.',
      nothing_to_verify: () => 'This device has no backups to verify, or they are being purged.',
      snapshot_lost: () =>
        'That snapshot cannot be opened: it is damaged or gone from storage. Choose another, or repair it and verify again.',
      snapshot_being_deleted: () => 'That snapshot’s lock has ended, and it is being deleted.',
      snapshot_must_stay: (reason: string) => `That snapshot cannot be forgotten (${reason}).`,
      mail_server_missing: () => 'No mail server is set up. An admin of the platform can set one.',
      not_a_webhook: () => 'Only a webhook has a signing secret.',
      too_many_destinations: (thing: string, most: number) =>
        `There are already ${most} ${thing}s here, which is the limit. Delete one first.`,
      allowance_used: (most: number, things: string) =>
        `This customer has had its ${most} ${things} for today. More can be sent from midnight UTC.`,
      job_finished: (state: string) => `The job has already ended as ${state}.`,
      protocol_unsupported: (theirs: number, ours: number) =>
        `The agent speaks protocol ${theirs} and the coordinator ${ours}. Upgrade the older of the two.`,
      lock_not_enforced: (location: string) =>
        `The bucket of ${location} does not enforce object lock, so lock_floor_days can only be 0. ` +
        'Use a bucket that was created with object lock, or start with BKP_LOCK_FLOOR_DAYS=0 to do without.',
      quota_reached: (bytes: number) =>
        `This customer has reached its storage quota of ${bytes} bytes. Earlier snapshots are whole. ` +
        'Raise its storage_quota_bytes, or take a storage sample if space has been freed.',
      // Without the figure, since a customer reads this.
      platform_quota_reached: () =>
        'The platform has reached its storage quota. Earlier snapshots are whole. Its operator can raise ' +
        'the setting storage_quota_bytes, or take a storage sample if space has been freed.',
      device_quota_reached: (most: number, unit: 'bytes' | 'objects') =>
        `This device has reached its storage quota of ${most} ${unit}. Earlier snapshots are whole. The platform's ` +
        `operator can raise its quota_${unit}, or the setting device_quota_${unit} for all devices.`,
      device_share_reached: () =>
        'Since the last daily storage sample, this device has taken half of the free space, and the rest is kept for ' +
        "others. Earlier snapshots are whole. The platform's operator can give it a quota_bytes of its own, or add space.",
      thread_memory_exceeded: (bytes: number) =>
        `This work needs more than the ${bytes} bytes of memory that a thread of the coordinator may take. ` +
        'If the repository really is that large, raise BKP_THREAD_MEMORY_BYTES.',
      reserve_reached: () =>
        'The storage is nearly full, and the rest is kept in reserve. Earlier snapshots are whole; add space and run again.',
      versions_not_kept: () =>
        'This storage keeps no versions, so what was deleted or overwritten in it cannot be found or undone.',
      repository_vanished: () =>
        'This device has snapshots on record, but its repository is not in storage. ' +
        "Check the coordinator's storage; an empty repository will not be made in its place.",
    },
    permanent,
  ),
  superseded: catalogue(
    {
      lease_lost: () => 'This attempt no longer holds its job: it was canceled, ended or queued again.',
      link_replaced: () => 'The same agent has opened a newer stream.',
    },
    transient,
  ),
  unavailable: catalogue(
    {
      database_unavailable: () => 'The database is not answering. Try again shortly.',
      copy_failed: (cause: string) => `The database could not be copied to storage. ${cause}`,
      link_silent: () => 'The agent has gone silent, or is not reading its stream.',
      sample_failed: (cause: string) => `Storage could not be counted, and no sample was recorded. ${cause}`,
      browsing_busy: (work: string) => `Too many ${work} are under way. Try again shortly.`,
      browsing_stopped: (cause: string) => `Reading the snapshot stopped: ${cause}.`,
      sso_unreachable: (cause: string) => `The single sign-on provider cannot be reached: ${cause}.`,
      sign_in_busy: () => 'Too many people are signing in at once. Try again shortly.',
      work_too_long: (hours: number) => `The work on this repository was stopped after ${hours} hours.`,
      commits_busy: () => 'Other work on this device’s repository is under way. Try again shortly.',
    },
    transient,
  ),
};

export type ErrorKind = keyof typeof byKind;

const startUp = catalogue(
  {
    settings_invalid: (problem: string) => `The settings are not valid: ${problem}`,
    secret_unreadable: (path: string, cause: string) => `${path} cannot be used: ${cause}.`,
    admin_token_short: (least: number) =>
      `Off loopback, the admin token must have at least ${least} characters. Make one with: openssl rand -hex 32`,
    master_key_short: (least: number) =>
      `The master key must have at least ${least} characters. Make one with: openssl rand -hex 32`,
    master_key_missing: (where: string, path: string) =>
      `${where} belongs to a master key, but ${path} is missing. ` +
      'Put the saved key back there, or set BKP_MASTER_KEY or BKP_MASTER_KEY_FILE.',
    master_key_wrong: (where: string) =>
      `${where} belongs to another master key. Start with the key that it was first used with.`,
    storage_not_ours: (location: string) =>
      `The database lists snapshots, but ${location} is not the storage that holds them. ` +
      'Mount it, or correct BKP_STORAGE_URL.',
    storage_not_shared: (location: string, seconds: number) =>
      `Another coordinator of this fleet is running, or was in the last ${seconds} seconds, and ${location} is not ` +
      'its storage. Give each the same bucket or shared folder in BKP_STORAGE_URL.',
    recovery_needed: (location: string) =>
      `The database is empty, but ${location} holds a fleet. Run "bkp-coordinator recover" to bring it back, ` +
      'or correct BKP_STATE_DIR or BKP_MONGO_URL.',
    recovery_unfinished: () => 'A recovery has not finished. Run "bkp-coordinator recover" again.',
    recovery_overtaken: () =>
      'Another recovery has started on this database, and takes the place of this one.',
    nothing_to_recover: (location: string) =>
      `${location} holds no fleet that this master key opens. Mount it, or correct BKP_STORAGE_URL.`,
    no_copy_before: (time: Date) => `No copy of the database from before ${time.toISOString()} can be read.`,
    database_in_use: () =>
      'This database is in use, and a recovery never overwrites one. ' +
      'Give it a new BKP_STATE_DIR, or an empty database in BKP_MONGO_URL.',
    format_unknown: (what: string) => `${what} is damaged, or was written by a newer release of bkp.`,
    database_too_new: (found: number, known: number) =>
      `The database has schema version ${found}, and this release knows up to ${known}. Upgrade bkp.`,
    database_not_replica_set: () =>
      'BKP_MONGO_URL names a lone server. Start it with --replSet and run rs.initiate(): one member is enough.',
    database_unreachable: (cause: string) => `MongoDB cannot be reached: ${cause}`,
    state_dir_in_use: (folder: string) =>
      `Another coordinator is running on ${folder}. Stop it, or give this one its own BKP_STATE_DIR.`,
    mongod_unavailable: (attempts: string) =>
      `No mongod could be found or fetched (${attempts}). Install MongoDB Community Server 8.0 ` +
      'and put mongod on PATH or name it in BKP_MONGOD, or set BKP_MONGO_URL to a server that you run.',
    mongod_failed: (cause: string, logPath: string) =>
      `The private mongod did not start: ${cause}. Its log is ${logPath}.`,
    certificate_unusable: (cause: string) =>
      `BKP_TLS_CERT_FILE and BKP_TLS_KEY_FILE cannot be used: ${cause}.`,
    port_unusable: (setting: string, port: number, cause: string) =>
      `Port ${port} cannot be opened: ${cause}. Free it, or change ${setting}.`,
  },
  permanent,
);

export const errors = {
  ...byKind.invalid,
  ...byKind.unauthenticated,
  ...byKind.forbidden,
  ...byKind.throttled,
  ...byKind.absent,
  ...byKind.duplicate,
  ...byKind.conflict,
  ...byKind.superseded,
  ...byKind.unavailable,
  ...startUp,
};

/** Undefined for an error from another catalogue, such as storage's. */
export function kindOf(error: BkpError): ErrorKind | undefined {
  return (Object.keys(byKind) as ErrorKind[]).find((kind) => Object.hasOwn(byKind[kind], error.code));
}
