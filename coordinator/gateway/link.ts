import type { ServerDuplexStream } from '@grpc/grpc-js';
import pLimit from 'p-limit';
import { SECOND } from '../../shared/clock.js';
import type { AgentMessage, CoordinatorMessage, Hello } from '../../shared/generated/bkp/v1/link.js';
import { PROTOCOL_VERSION } from '../../shared/protocol.js';
import { newId } from '../database/ids.js';
import { errors } from '../errors.js';
import type { Agent } from '../fleet/agents.js';
import { findDevice } from '../fleet/devices.js';
import { endAttempt } from '../jobs/attempts.js';
import { recordProgress } from '../jobs/lease.js';
import { recordLog } from '../jobs/logs.js';
import { HEARTBEAT_INTERVAL, HELLO_LIMIT, SILENCE_LIMIT } from '../margins.js';
import { pluginsFrom } from '../sources/catalog.js';
import type { Services } from '../services.js';
import { identify, statusFor } from './calls.js';
import { Dispatcher } from './dispatcher.js';
import { endingFrom, factsFrom, leaseFrom, logFrom, progressFrom, reportFrom } from './reports.js';

const MAX_LEASES = 1000;
/** More unsent messages than any honest exchange leaves behind. */
const MAX_UNSENT = 3 * MAX_LEASES;

/** One agent's stream. It does one thing at a time, and reads no further until that is done. */
export class Link {
  readonly id = newId();
  private readonly inTurn = pLimit(1);
  private silence = this.endAfter(HELLO_LIMIT);
  private greeted: { agent: Agent; dispatcher: Dispatcher } | undefined;
  private ended = false;

  constructor(
    private readonly services: Services,
    private readonly call: ServerDuplexStream<AgentMessage, CoordinatorMessage>,
  ) {
    // A stranger is turned away before anything that it sends is read.
    void this.run(async () => {
      const { agent } = await identify(services, call);
      call.on('data', (message: AgentMessage) => {
        call.pause();
        void this.run(() => this.receive(agent, message)).then(() => this.ended || call.resume());
      });
    });
    call.on('end', () => void this.run(() => this.end()));
    call.on('cancelled', () => this.end());
  }

  /** Brings the agent into line with the database: its standing, and its jobs. */
  wake(): Promise<void> {
    return this.run(() => this.greeted?.dispatcher.reconcile());
  }

  /** Jobs are left alone: their leases do not depend on the stream. */
  end(error?: unknown): void {
    if (this.ended) return;
    this.ended = true;
    clearTimeout(this.silence);
    if (this.greeted) {
      const { agent } = this.greeted;
      this.services.switchboard.detach(agent.device_id, this);
      this.services.heartbeats.note(agent._id, this.id, { link_id: null });
    }
    if (this.call.cancelled) return;
    if (error === undefined) this.call.end();
    else this.call.emit('error', statusFor(error, this.services.log));
  }

  /** Any failure ends the stream. The agent dials again, and its Hello puts things right. */
  private async run(task: () => unknown): Promise<void> {
    await this.inTurn(() => (this.ended ? undefined : task())).catch((error: unknown) => this.end(error));
  }

  private async receive(agent: Agent, { body }: AgentMessage): Promise<void> {
    const { services, greeted } = this;
    if (!greeted) {
      if (body?.$case !== 'hello') throw errors.invalid_request('a stream starts with Hello');
      return this.greet(agent, body.hello);
    }
    this.silence.refresh();
    switch (body?.$case) {
      case 'heartbeat': {
        const report = { ...reportFrom(body.heartbeat), last_heartbeat_at: services.clock.now() };
        return services.heartbeats.note(agent._id, this.id, report);
      }
      case 'plugins': {
        const plugins = pluginsFrom(body.plugins.descriptionsJson);
        return void (await services.db.agents.updateOne({ _id: agent._id }, { $set: { plugins } }));
      }
      case 'progress':
        return recordProgress(services, leaseFrom(agent, body.progress.lease), progressFrom(body.progress));
      case 'log':
        return recordLog(services, leaseFrom(agent, body.log.lease), logFrom(body.log));
      case 'result': {
        const lease = leaseFrom(agent, body.result.lease);
        if (body.result.log) await recordLog(services, lease, logFrom(body.result.log));
        await endAttempt(services, lease, endingFrom(body.result));
        greeted.dispatcher.release(lease);
        this.send({ $case: 'resultAck', resultAck: { lease } });
        return greeted.dispatcher.reconcile();
      }
      default:
        return;
    }
  }

  private async greet(agent: Agent, hello: Hello): Promise<void> {
    const { services } = this;
    if (hello.protocolVersion !== PROTOCOL_VERSION) {
      throw errors.protocol_unsupported(hello.protocolVersion, PROTOCOL_VERSION);
    }
    if (hello.leases.length > MAX_LEASES)
      throw errors.invalid_request(`Hello lists over ${MAX_LEASES} leases`);
    const device = await findDevice(services, {}, agent.device_id);
    const { matchedCount } = await services.db.agents.updateOne(
      { _id: agent._id, revoked: false },
      { $set: { ...factsFrom(hello), link_id: this.id, last_heartbeat_at: services.clock.now() } },
    );
    if (!device || matchedCount === 0) throw errors.agent_unknown();
    if (this.ended) return services.heartbeats.note(agent._id, this.id, { link_id: null });

    const held = hello.leases.map((lease) => leaseFrom(agent, lease));
    const dispatcher = new Dispatcher(services, agent, this.id, held, hello.reconnecting, (body) =>
      this.send(body),
    );
    this.greeted = { agent, dispatcher };
    clearTimeout(this.silence);
    this.silence = this.endAfter(SILENCE_LIMIT);
    services.switchboard.attach(device._id, { agentId: agent._id, link: this, dispatcher });

    const welcome = {
      deviceId: device._id,
      deviceName: device.name,
      heartbeatSeconds: HEARTBEAT_INTERVAL / SECOND,
      leaseSeconds: Math.floor(services.timing.lease / SECOND),
      addresses: services.agentAddresses,
      reconnectSpreadMs: services.switchboard.reconnectSpread,
    };
    this.send({ $case: 'welcome', welcome });
    await dispatcher.reconcile();
  }

  /** Throws once the stream has ended, which stops whatever work was meant for it. */
  private send(body: CoordinatorMessage['body']): void {
    if (this.ended || this.call.writableLength > MAX_UNSENT) throw errors.link_silent();
    this.call.write({ body });
  }

  private endAfter(silence: number): NodeJS.Timeout {
    return setTimeout(() => this.end(errors.link_silent()), silence).unref();
  }
}
