import type { ReactNode } from 'react';
import { Link as RouterLink, type LinkProps } from 'react-router';
import { useFilteredPath } from '../layout/address.js';

/** A link within the console, which keeps the customer filter. With `className="button"` it looks like one. */
export function Link({ to, ...rest }: LinkProps & { to: string }): ReactNode {
  return <RouterLink to={useFilteredPath()(to)} {...rest} />;
}
