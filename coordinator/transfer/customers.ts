import type { Scope } from '../access/principal.js';
import type { Context } from '../context.js';
import { errors } from '../errors.js';
import { createTenant } from '../fleet/tenants.js';

/** Finds the customer that a row names, among those that the request can see and no others. */
export class CustomerDirectory {
  private readonly exact = new Map<string, string>();
  /** Null where several customers differ only in case. */
  private readonly inAnyCase = new Map<string, string | null>();

  private constructor(
    private readonly context: Context,
    private readonly scope: Scope,
    private readonly createsMissing: boolean,
  ) {}

  static async open(context: Context, scope: Scope, createsMissing: boolean): Promise<CustomerDirectory> {
    const directory = new CustomerDirectory(context, scope, createsMissing);
    const visible = scope.tenant_id === undefined ? {} : { _id: scope.tenant_id };
    for await (const { _id, name } of context.db.tenants.find(visible)) directory.add(_id, name);
    return directory;
  }

  /** `reference` is a name or an id. */
  async idOf(reference: string | null | undefined): Promise<string> {
    if (!reference) {
      if (this.scope.tenant_id === undefined) throw errors.import_customer_missing();
      return this.scope.tenant_id;
    }
    const known = this.exact.get(reference) ?? this.inAnyCase.get(reference.toLowerCase());
    if (known) return known;
    if (known === null || !this.createsMissing) throw errors.import_customer_unknown(reference);
    const { _id } = await createTenant(this.context, { name: reference });
    this.add(_id, reference);
    return _id;
  }

  private add(id: string, name: string): void {
    // An id wins over a name that looks like it.
    if (!this.exact.has(name)) this.exact.set(name, id);
    this.exact.set(id, id);
    this.inAnyCase.set(name.toLowerCase(), this.inAnyCase.has(name.toLowerCase()) ? null : id);
  }
}
