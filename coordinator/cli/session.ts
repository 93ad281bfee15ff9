import type { Command } from 'commander';
import { printable } from '../../shared/filesystem/byte-path.js';
import type { DeviceView } from '../api/routes/device-view.js';
import { withQuery, type ApiClient, type Query } from './client.js';
import { connect } from './connect.js';
import { cliErrors } from './errors.js';

export interface Customer {
  id: string;
  name: string;
  timezone: string | null;
}

/** What every command that talks to the API works with: a client, `--customer` and `--json`. */
export class Session {
  private known: Promise<Customer[]> | undefined;
  private tenant: string | undefined;

  private constructor(
    readonly api: ApiClient,
    private readonly json: boolean,
  ) {}

  static async open({ customer, json = false }: { customer?: string; json?: boolean }): Promise<Session> {
    const session = new Session(await connect(process.env), json);
    if (customer === undefined) return session;
    session.tenant = (await session.customers()).find(({ id, name }) => [id, name].includes(customer))?.id;
    if (!session.tenant) throw cliErrors.name_unknown('customer', customer);
    return session;
  }

  /** A route, confined to `--customer`. */
  route(path: string, query: Query = {}): string {
    return withQuery(`/api/${path}`, { tenant: this.tenant, ...query });
  }

  customers(): Promise<Customer[]> {
    return (this.known ??= this.api.list<Customer>('/api/tenants'));
  }

  async customerNames(): Promise<(id: string | null) => string | undefined> {
    const names = new Map((await this.customers()).map(({ id, name }) => [id, name]));
    return (id) => names.get(id ?? '');
  }

  /** The device with this name or id. */
  async device(reference: string): Promise<DeviceView> {
    const [named, namesake] = await this.api.list<DeviceView>(this.route('devices', { name: reference }), 2);
    if (namesake) throw cliErrors.name_ambiguous(reference);
    if (named) return named;
    if (!/^[0-9a-f]{24}$/.test(reference)) throw cliErrors.name_unknown('device', reference);
    return this.api.call('GET', this.route(`devices/${reference}`));
  }

  /** Prints the document with `--json`, and else the lines. */
  print(document: unknown, lines: string[]): void {
    const shown = this.json ? [JSON.stringify(document, null, 2)] : lines.map(printable);
    process.stdout.write(shown.map((line) => `${line}\n`).join(''));
  }
}

export function warn(message: string): void {
  process.stderr.write(`bkp-coordinator: ${printable(message)}\n`);
}

/** Adds a subcommand that runs in a session. Its arguments follow its options. */
export function apiCommand<Options, Arguments extends unknown[] = []>(
  parent: Command,
  usage: string,
  description: string,
  run: (session: Session, options: Options, ...given: Arguments) => Promise<void>,
): Command {
  const command = parent.command(usage).description(description);
  return command
    .option('-c, --customer <name>', 'only this customer, by name or id')
    .option('--json', 'print one JSON document')
    .action(async () =>
      run(
        await Session.open(command.opts()),
        command.opts() as Options,
        ...(command.processedArgs as Arguments),
      ),
    );
}
