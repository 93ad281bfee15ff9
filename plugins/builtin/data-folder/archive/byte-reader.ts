/** Takes exact numbers of bytes from a stream. */
export class ByteReader {
  private rest: Buffer = Buffer.alloc(0);
  /** How many bytes have been taken. */
  position = 0;

  constructor(private readonly source: AsyncIterator<Buffer>) {}

  async *piecesUntil(end: number): AsyncGenerator<Buffer> {
    while (this.position < end) {
      if (!(await this.hasMore())) throw new Error('it is cut short');
      const piece = this.rest.subarray(0, end - this.position);
      this.rest = this.rest.subarray(piece.length);
      this.position += piece.length;
      yield piece;
    }
  }

  async take(length: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    for await (const piece of this.piecesUntil(this.position + length)) pieces.push(piece);
    return Buffer.concat(pieces);
  }

  async skipTo(end: number): Promise<void> {
    const pieces = this.piecesUntil(end);
    while (!(await pieces.next()).done);
  }

  /** Reads to the end, and says whether there were only zeros. */
  async restIsZeros(): Promise<boolean> {
    for (; await this.hasMore(); this.rest = Buffer.alloc(0)) {
      if (this.rest.some((byte) => byte !== 0)) return false;
    }
    return true;
  }

  private async hasMore(): Promise<boolean> {
    while (this.rest.length === 0) {
      const next = await this.source.next();
      if (next.done) return false;
      this.rest = next.value;
    }
    return true;
  }
}
