import type { ReactNode } from 'react';
import icon from '../../icon.svg';
import { Page } from '../../ui/page.js';
import './door.css';

/** A page for someone who is not in the console yet. */
export function Door(props: { title: string; description?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <main className="lone door">
      <p className="door-brand">
        <img src={icon} alt="" /> bkp
      </p>
      <div className="card">
        <Page {...props} />
      </div>
    </main>
  );
}
