import { S3ServiceException, type HeadBucketCommand, type HeadObjectCommand } from '@aws-sdk/client-s3';
import { explaining, statusOf, type Bucket } from '../../shared/storage/s3-client.js';

/** A request on its way through the SDK. */
export interface Request {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query: Record<string, string>;
  headers: Record<string, string>;
}

export interface Answer {
  statusCode: number;
  headers: Record<string, string | undefined>;
}

/** Has `change` see the request, before it is signed (`build`) or after (`deserialize`). */
export function altering(
  command: { middlewareStack: object },
  step: 'build' | 'deserialize',
  change: (request: Request) => unknown,
): void {
  (command as HeadBucketCommand).middlewareStack.add(
    (next) => (args) => {
      change(args.request as Request);
      return next(args);
    },
    { step } as { step: 'build' },
  );
}

/** The server's own answer to a question, also if that is a refusal. */
export function exchange(bucket: Bucket, question: HeadBucketCommand | HeadObjectCommand): Promise<Answer> {
  const command = question as HeadBucketCommand;
  let answer: Answer;
  command.middlewareStack.add(
    (next) => async (args) => {
      const result = await next(args);
      answer = result.response as Answer;
      return result;
    },
    { step: 'deserialize', priority: 'low' },
  );
  return explaining(bucket, '', async () => {
    await bucket.client.send(command).catch((error: unknown) => {
      // A failure may be a proxy's, which says nothing of the server.
      if (!(error instanceof S3ServiceException) || statusOf(error) === 429 || statusOf(error) >= 500)
        throw error;
    });
    return answer;
  });
}
