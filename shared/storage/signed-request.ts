/** Leave to make one request to storage. The URL is a secret: keep it out of logs and errors. */
export interface SignedRequest {
  url: string;
  /** To be sent exactly as they are. */
  headers: Record<string, string>;
  expiresAt: Date;
}

/** The query parameter that signs a URL which the coordinator serves itself. */
export const COORDINATOR_SIGNATURE = 'bkp-signature';
