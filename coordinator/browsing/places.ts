import { errors } from '../errors.js';

/** A limit on work at once, of which one customer can take half. */
export class Places {
  private readonly holders: string[] = [];

  constructor(
    private readonly most: number,
    private readonly work: string,
  ) {}

  /** Gives the function that frees the place. Call it once. */
  take(tenantId: string): () => void {
    const own = this.holders.filter((holder) => holder === tenantId).length;
    if (this.holders.length >= this.most || own >= this.most / 2) throw errors.browsing_busy(this.work);
    this.holders.push(tenantId);
    return () => void this.holders.splice(this.holders.indexOf(tenantId), 1);
  }
}
