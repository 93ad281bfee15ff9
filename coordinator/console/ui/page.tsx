import { useEffect, useId, type ReactNode } from 'react';
import { Link } from './link.js';

interface PageProps {
  title: string;
  /** The list that this page belongs to. */
  parent?: { to: string; label: string };
  /** Beside the title. */
  badge?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, parent, badge, description, actions, children }: PageProps): ReactNode {
  useEffect(() => void (document.title = `${title} · bkp`), [title]);
  return (
    <div className="page">
      <div className="page-header">
        <div>
          {parent && <Link to={parent.to}>{parent.label}</Link>}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {description && <p className="muted">{description}</p>}
        </div>
        {actions && <div className="row actions">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  title?: string;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

/** A table directly inside reaches to the card's edges. */
export function Card({ title, description, actions, children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={title && id}>
      {(title ?? actions) && (
        <div className="card-header">
          <div>
            {title && <h2 id={id}>{title}</h2>}
            {description && <p className="muted">{description}</p>}
          </div>
          {actions && <div className="row actions">{actions}</div>}
        </div>
      )}
      {children}
    </section>
  );
}

/** Labelled values. One that is `false` or undefined is left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  const facts = Object.entries(of).filter(([, value]) => value !== false && value !== undefined);
  return (
    <dl className="facts">
      {facts.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
