import type { ReactNode } from 'react';
import { useRouteError } from 'react-router';
import { Button } from '../ui/button.js';
import { Link } from '../ui/link.js';
import { Page } from '../ui/page.js';
import { Empty, Failure } from '../ui/states.js';

export function NotFoundPage(): ReactNode {
  return (
    <Page title="Not found">
      <Empty title="There is no such screen" action={<Link to="/">Go to the dashboard</Link>} />
    </Page>
  );
}

/** After an upgrade, an open tab asks for code that is gone. Reloading cures that too. */
export function CrashPage(): ReactNode {
  const error = useRouteError();
  return (
    <Page title="This screen failed">
      <Failure error={error} action={<Button onPress={() => location.reload()}>Reload</Button>} />
    </Page>
  );
}
