import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A link to a loopback port that can be slowed, silenced and cut. */
export class Relay {
  /** One way, in milliseconds. */
  delay = 0;
  private state: 'open' | 'silent' | 'cut' = 'open';
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (near) => this.join(near));

  private constructor(private readonly target: number) {}

  static async to(port: number) {
    const relay = new Relay(port);
    await once(relay.server.listen(0, '127.0.0.1'), 'listening');
    return relay;
  }

  get port() {
    return (this.server.address() as AddressInfo).port;
  }

  /** Nothing passes, and nobody is told. */
  silence() {
    this.state = 'silent';
    for (const socket of this.sockets) socket.pause();
  }

  /** Resets every connection, and each new one. */
  cut() {
    this.state = 'cut';
    for (const socket of this.sockets) socket.resetAndDestroy();
  }

  open() {
    this.state = 'open';
    this.delay = 0;
    for (const socket of this.sockets) socket.resume();
  }

  close() {
    this.cut();
    this.server.close();
  }

  private join(near: Socket) {
    if (this.state === 'cut') return void near.resetAndDestroy();
    const far = connect({ host: '127.0.0.1', port: this.target, noDelay: true });
    this.forward(near, far);
    this.forward(far, near);
  }

  private forward(from: Socket, to: Socket) {
    let passed: Promise<unknown> = Promise.resolve();
    const inOrder = (pass: () => void) => {
      const due = this.delay > 0 && new Promise((resolve) => setTimeout(resolve, this.delay));
      passed = Promise.all([passed, due]).then(pass);
    };
    this.sockets.add(from);
    from.on('data', (bytes) => inOrder(() => to.write(bytes)));
    from.on('close', () => {
      this.sockets.delete(from);
      inOrder(() => to.destroySoon());
    });
    // Its closing tells the other side.
    from.on('error', () => undefined);
    if (this.state === 'silent') from.pause();
  }
}
