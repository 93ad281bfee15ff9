const MAX_ISSUES = 5;

/** What a schema objected to, on one line, each objection with the field that it concerns. */
export function describeIssues({ issues }: { issues: { path: PropertyKey[]; message: string }[] }): string {
  return issues
    .slice(0, MAX_ISSUES)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}
