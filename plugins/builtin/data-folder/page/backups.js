/* global document, fetch, sessionStorage, setTimeout */

// Relative, so that the page works under any prefix.
const API = '../api/admin/backup';
const REFRESH_INTERVAL = 2000;
const TOKEN_KEY = 'bkp-admin-token';
const RETENTION_LIMITS = { count: 365, days: 3650 };
const TRIGGERS = { manual: 'Manual', scheduled: 'Scheduled', 'catch-up': 'Missed run, made up' };
const PHASES = {
  pausing: ['Pause', 'Pausing the queue'],
  waiting: ['Wait', 'Waiting for the worker to finish its job'],
  archiving: ['Archive', 'Writing the archive'],
  verifying: ['Verify', 'Reading the archive back'],
  resuming: ['Resume', 'Resuming the queue'],
  retention: ['Tidy', 'Deleting old archives'],
};

const byId = (id) => document.getElementById(id);
let zone;
let editing = false;
let shownResults;
let requests = 0;

/** Children go in as text, never as markup: names and errors come from outside. */
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** Writing the same text again would clear a selection, and make a screen reader repeat it. */
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`;

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return power === 0 ? `${bytes} B` : `${(bytes / 1024 ** power).toFixed(1)} ${' KMGT'[power]}iB`;
}

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

function when(time) {
  return new Date(time).toLocaleString(undefined, {
    dateStyle: 'medium',
    timeStyle: 'short',
    timeZone: zone,
  });
}

const known = (value, format) => (value === null ? '–' : format(value));

/** The tone, the headline and the line below it. */
function summarize({ health, running, last, last_success_at, target_error, resume_pending }) {
  const success = last_success_at
    ? `The last successful backup was on ${when(last_success_at)}.`
    : 'No backup has succeeded yet.';
  if (running) {
    const figures =
      running.phase === 'archiving' ? `: ${count(running.files, 'file')}, ${size(running.bytes)}` : '';
    return ['busy', 'Backing up', PHASES[running.phase][1] + figures];
  }
  if (health === 'off')
    return [
      '',
      'Backups are off',
      'Set BACKUP to a folder that exists, best on another disk or a NAS, and restart.',
    ];
  if (target_error) return ['bad', 'The backup folder cannot be used', target_error];
  if (resume_pending)
    return [
      'bad',
      'The queue is still paused',
      'A backup paused it and could not resume it. That is tried again every minute.',
    ];
  if (health === 'failed') return ['bad', 'The last backup failed', success];
  if (health === 'overdue') return ['bad', 'A backup is overdue', success];
  if (health === 'pending')
    return ['', 'No backup yet', 'Make the first one now, or wait for the daily run.'];
  return last.warnings.length > 0
    ? ['warn', 'Backed up, with warnings', success]
    : ['good', 'Backed up', success];
}

function showSummary(status) {
  const { running, target, archives, next_run_at } = status;
  const [tone, headline, detail] = summarize(status);
  byId('summary').className = `card ${tone}`;
  setText('headline', headline);
  setText('detail', detail);
  setText('target', target ?? 'Not set');
  setText(
    'archives',
    known(archives, () => `${count(archives.count, 'archive')}, ${size(archives.bytes)}`),
  );
  setText('next', next_run_at ? when(next_run_at) : 'Not scheduled');
  byId('run').disabled = target === null || running !== null;

  const reached = Object.keys(PHASES).indexOf(running?.phase);
  const steps = Object.values(PHASES).map(([name], position) =>
    Object.assign(element('li', position <= reached ? 'busy' : 'ahead', name), {
      ariaCurrent: position === reached ? 'step' : null,
    }),
  );
  byId('phases').replaceChildren(...steps);
  byId('phases').hidden = running === null;
}

function describeLast(last) {
  if (!last) return [element('p', 'muted', 'There has been no run yet.')];
  const pairs = [
    ['Time', when(last.time)],
    ['Trigger', TRIGGERS[last.trigger]],
    ['Duration', known(last.duration_seconds, duration)],
    [
      'Size',
      known(
        last.bytes,
        (bytes) => `${size(bytes)}, from ${size(last.data_bytes)} in ${count(last.files, 'file')}`,
      ),
    ],
    ['File', known(last.file, (file) => element('span', 'code', file))],
  ];
  const leftOut = last.left_out.map(({ path, reason }) =>
    element('li', '', element('span', 'code', path), ` (${reason})`),
  );
  if (last.left_out_count > leftOut.length)
    leftOut.push(element('li', 'muted', `and ${last.left_out_count - leftOut.length} more`));
  return [
    element(
      'dl',
      'pairs',
      ...pairs.flatMap(([name, value]) => [element('dt', '', name), element('dd', '', value)]),
    ),
    last.error && element('p', 'notice bad', last.error.message),
    ...last.warnings.map((warning) => element('p', 'notice warn', warning)),
    leftOut.length > 0 &&
      element(
        'details',
        '',
        element('summary', '', `${count(last.left_out_count, 'item')} left out`),
        element('ul', '', ...leftOut),
      ),
  ].filter(Boolean);
}

function resultRow({ time, trigger, bytes, duration_seconds, error, warnings }) {
  let outcome = element('td', 'good', 'Succeeded');
  if (warnings.length > 0)
    outcome = element('td', 'warn', `Succeeded, with ${count(warnings.length, 'warning')}`);
  if (error) outcome = element('td', 'bad', `Failed. ${error.message}`);
  outcome.title = warnings.join('\n');
  const cells = [when(time), TRIGGERS[trigger], known(bytes, size), known(duration_seconds, duration)];
  return element('tr', '', ...cells.map((text) => element('td', '', text)), outcome);
}

function show(status) {
  zone = status.time_zone;
  showSummary(status);
  // Redrawing would close the list of what was left out.
  if (shownResults !== JSON.stringify(status.results)) {
    shownResults = JSON.stringify(status.results);
    byId('last-result').replaceChildren(...describeLast(status.last));
    byId('results').replaceChildren(...status.results.map(resultRow));
    byId('history').hidden = status.results.length === 0;
  }
  setText('zone', zone);
  if (editing) return;
  const { enabled, time, retention } = status.settings;
  byId('enabled').checked = enabled;
  byId('time').value = time;
  byId('mode').value = retention.mode;
  Object.assign(byId('value'), { value: retention.value, max: RETENTION_LIMITS[retention.mode] });
}

function showSignIn(shown) {
  byId('sign-in').hidden = !shown;
  byId('main').hidden = shown;
  byId('sign-out').hidden = shown || !sessionStorage.getItem(TOKEN_KEY);
}

function showProblem(message) {
  setText('problem', message);
  byId('problem').hidden = message === '';
}

/** Sends a command, or with none only asks, and shows the status that comes back. */
async function call(command) {
  const number = ++requests;
  const token = sessionStorage.getItem(TOKEN_KEY);
  const response = await fetch(API, {
    method: command ? 'POST' : 'GET',
    body: JSON.stringify(command),
    headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
  }).catch(() => {
    throw new Error('The server does not answer, so what is shown here may be out of date.');
  });
  if (response.status === 401) {
    sessionStorage.removeItem(TOKEN_KEY);
    showSignIn(true);
    return showProblem(token ? 'That is not the admin token.' : '');
  }
  const body = await response.json().catch(() => ({}));
  if (!response.ok)
    throw new Error(body.error?.message ?? `The server answered with status ${response.status}.`);
  // An answer that a later request has overtaken is out of date.
  if (number !== requests) return;
  showProblem('');
  showSignIn(false);
  show(body);
}

const attempt = (command) => call(command).catch((error) => showProblem(error.message));

function showSaved(tone, text) {
  Object.assign(byId('saved'), { className: tone, textContent: text });
}

async function saveSettings() {
  const retention = { mode: byId('mode').value, value: byId('value').valueAsNumber };
  const settings = { enabled: byId('enabled').checked, time: byId('time').value, retention };
  try {
    await call({ command: 'settings', settings });
    editing = false;
    showSaved('good', 'Saved');
  } catch (error) {
    showSaved('bad', error.message);
  }
}

async function refresh() {
  if (byId('sign-in').hidden) await attempt();
  setTimeout(refresh, REFRESH_INTERVAL);
}

document.addEventListener('submit', (event) => event.preventDefault());
byId('run').addEventListener('click', () => attempt({ command: 'run' }));
byId('settings').addEventListener('submit', saveSettings);
byId('settings').addEventListener('input', () => {
  editing = true;
  byId('value').max = RETENTION_LIMITS[byId('mode').value];
  showSaved('warn', 'Not saved yet');
});
byId('sign-in').addEventListener('submit', () => {
  sessionStorage.setItem(TOKEN_KEY, byId('token').value.trim());
  byId('token').value = '';
  attempt();
});
byId('sign-out').addEventListener('click', () => {
  requests++;
  sessionStorage.removeItem(TOKEN_KEY);
  showSignIn(true);
});
refresh();
