/** A broken promise, and what shows it. */
export interface Finding {
  kind:
    | 'success without a snapshot'
    | 'success taken back'
    | 'restores differently'
    | 'repository damaged'
    | 'catalogue differs from storage'
    | 'false alarm'
    | 'occurrence queued twice'
    | 'source left paused'
    | 'stuck'
    | 'not compliant'
    | 'crash';
  detail: string;
}
