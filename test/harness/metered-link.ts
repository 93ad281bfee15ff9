import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

type Direction = 'up' | 'down';

/** A link to a test's S3 server that counts the bytes on the wire, and can be slow or break. */
export class MeteredLink {
  /** In bytes a second, in each direction. */
  rate = Infinity;
  /** Every connection breaks whenever this many more bytes have passed. */
  lifetime = Infinity;
  /** Called with the counts so far, after each piece. */
  onPassed: (passed: Record<Direction, number>) => void = () => undefined;
  passed = { up: 0, down: 0 };
  breaks = 0;
  private isDown = false;
  private sinceBreak = 0;
  private readonly busyUntil = { up: 0, down: 0 };
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (near) => this.join(near));

  private constructor(
    private readonly target: number,
    private readonly isMetered: (firstBytes: Buffer) => boolean,
  ) {}

  /** Connections that are not metered, such as the coordinator's own, pass freely. */
  static async to(endpoint: string, isMetered: (firstBytes: Buffer) => boolean = () => true) {
    const link = new MeteredLink(Number(new URL(endpoint).port), isMetered);
    await once(link.server.listen(0, '127.0.0.1'), 'listening');
    return link;
  }

  get endpoint() {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Breaks every connection, and each new one until `mend`. */
  cut() {
    this.isDown = true;
    this.breakAll();
  }

  mend() {
    this.isDown = false;
    this.rate = this.lifetime = Infinity;
    this.onPassed = () => undefined;
  }

  reset() {
    this.mend();
    this.passed = { up: 0, down: 0 };
    this.breaks = this.sinceBreak = 0;
  }

  close() {
    this.cut();
    this.server.close();
  }

  private breakAll() {
    this.breaks++;
    this.sinceBreak = 0;
    for (const socket of this.sockets) socket.destroy();
  }

  private join(near: Socket) {
    near.on('error', () => undefined);
    near.once('data', (first) => {
      near.pause().unshift(first);
      const isMetered = this.isMetered(first);
      if (isMetered && this.isDown) return void near.destroy();
      const far = connect({ host: '127.0.0.1', port: this.target, noDelay: true });
      far.on('error', () => near.destroy());
      near.on('close', () => far.destroySoon());
      if (!isMetered) return void near.pipe(far).pipe(near);
      this.forward(near, far, 'up');
      this.forward(far, near, 'down');
    });
  }

  private forward(from: Socket, to: Socket, direction: Direction) {
    const pass = async () => {
      for await (const piece of from as AsyncIterable<Buffer>) {
        if (this.rate < Infinity) {
          const start = Math.max(this.busyUntil[direction], performance.now());
          this.busyUntil[direction] = start + (1000 * piece.length) / this.rate;
          await sleep(this.busyUntil[direction] - performance.now());
        }
        if (to.destroyed) return;
        this.passed[direction] += piece.length;
        await new Promise((resolve) => to.write(piece, resolve));
        if ((this.sinceBreak += piece.length) >= this.lifetime) this.breakAll();
        this.onPassed(this.passed);
      }
    };
    this.sockets.add(from);
    from.on('close', () => this.sockets.delete(from));
    void pass()
      .catch(() => undefined)
      .finally(() => to.destroySoon());
  }
}
