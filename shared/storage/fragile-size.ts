/** MinIO encrypts in packages of this size, of which each holds more than its overhead. */
const PACKAGE_BYTES = 65_568;
const PACKAGE_OVERHEAD = 32;

/**
 * Whether no encrypted object of MinIO's can have this size. An uploader can mark its object as encrypted,
 * and at such a size MinIO then fails every listing that includes it.
 */
export function isFragileSize(size: number): boolean {
  const rest = size % PACKAGE_BYTES;
  return rest > 0 && rest <= PACKAGE_OVERHEAD;
}
