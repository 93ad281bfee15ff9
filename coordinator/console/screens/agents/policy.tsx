import type { ReactNode } from 'react';
import type { Agent } from '../../api/types.js';
import { Card, Facts } from '../../ui/page.js';

export function PolicyCard({ policy }: Pick<Agent, 'policy'>): ReactNode {
  return (
    <Card
      title="What the device allows"
      description="Its owner sets this in policy.json. The coordinator cannot."
    >
      {policy ? (
        <Facts
          of={{
            Reading: policy.read_paths ? listed(policy.read_paths) || 'Nothing' : 'Anywhere',
            Restoring: <>{listed(policy.restore_paths)} Its own restore folder</>,
            Writing: listed(policy.write_paths),
            'Token files': listed(policy.token_files),
            Programs: listed(policy.programs),
            Commands: listed(policy.commands),
            'Restore commands': listed(policy.restore_commands),
            Hosts: listed(policy.hosts),
            'Live restores': listed(policy.live_restores),
            'Upload limit': policy.limit_upload ?? undefined,
            'Download limit': policy.limit_download ?? undefined,
          }}
        />
      ) : (
        <p className="muted">The agent has not reported a policy.</p>
      )}
    </Card>
  );
}

function listed(entries: string[]): ReactNode {
  return (
    entries.length > 0 &&
    entries.map((entry, place) => (
      <p key={place} className="mono path">
        {entry}
      </p>
    ))
  );
}
