import { BinaryReader } from '@bufbuild/protobuf/wire';
import type { ServiceDefinition } from '@grpc/grpc-js';
import { messageOf } from '../../shared/coded-error.js';
import { MAX_MESSAGE_FIELDS } from '../../shared/protocol.js';
import { errors } from '../errors.js';

/** What reaches the guard in place of a message. */
export type Received = { bytes: number } & ({ message: unknown } | { refusal: Error });

/** A field of two bytes can become an object of a hundred, so the size of a message does not bound its cost. */
export function countingFields(bytes: Buffer): BinaryReader {
  const reader = new BinaryReader(bytes);
  const read = reader.uint32.bind(reader);
  // A field is a tag and, at most, a length.
  let left = 2 * MAX_MESSAGE_FIELDS;
  reader.uint32 = () => {
    if (--left < 0) throw new Error(`it has over ${MAX_MESSAGE_FIELDS} fields`);
    return read();
  };
  return reader;
}

/**
 * The service, with decoders that give a `Received`. grpc-js would answer a malformed message with a status
 * that asks for it to be sent again. Our generated decoders take a reader in place of the bytes.
 */
export function guardedDecoding(
  service: ServiceDefinition,
  readerOf: (bytes: Buffer) => Buffer | BinaryReader = (bytes) => bytes,
): ServiceDefinition {
  const methods = Object.entries(service).map(([name, method]) => {
    function requestDeserialize(bytes: Buffer): Received {
      try {
        return { bytes: bytes.length, message: method.requestDeserialize(readerOf(bytes) as Buffer) };
      } catch (error) {
        const refusal = errors.invalid_request(`the message cannot be read: ${messageOf(error)}`);
        return { bytes: bytes.length, refusal };
      }
    }
    return [name, { ...method, requestDeserialize }];
  });
  return Object.fromEntries(methods) as ServiceDefinition;
}
